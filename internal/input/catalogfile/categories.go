package catalogfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
)

const (
	categoryOwnID = iota
	categoryParent
	categoryName
)

// CategorySchema is the columns of a table of categories.
var CategorySchema = func() *table.Schema {
	schema := table.NewSchema([]table.Field{
		{Name: "category_id", Headers: []string{"categoryid", "id"}},
		{Name: "parent_id", Headers: []string{"parentid", "parent parentcategoryid parentcategory idparent parentcode"}},
		{Name: "name", Headers: []string{"name", "categoryname title label category"}},
	}, []int{categoryOwnID})
	schema.SheetName = "categor"
	return schema
}()

// ReadCategories reads a table of categories, or Google's or Shopify's taxonomy text file.
func ReadCategories(file *source.File, options input.Options) (*catalog.Tree, *input.Report, error) {
	return readTree(file, options, catalog.Declare)
}

// ReadDistinctCategories also refuses two names for one category, which a table of products would give.
func ReadDistinctCategories(file *source.File, options input.Options) (*catalog.Tree, *input.Report, error) {
	return readTree(file, options, func(declared []catalog.Declared) (*catalog.Tree, error) {
		names := map[string]string{}
		for _, row := range declared {
			if first, repeated := names[row.ID]; repeated && first != row.Name {
				return nil, &catalog.RowError{Line: row.Line,
					Problem: fmt.Sprintf(
						"category %q is called both %q and %q; keep one, or if this is a table of products, send it as that",
						row.ID, input.Shorten(first), input.Shorten(row.Name))}
			}
			names[row.ID] = row.Name
		}
		return catalog.Declare(declared)
	})
}

func readTree(
	file *source.File, options input.Options, declare func([]catalog.Declared) (*catalog.Tree, error),
) (*catalog.Tree, *input.Report, error) {
	declared, report, err := ReadDeclared(file, options)
	if err != nil {
		return nil, nil, err
	}
	tree, err := declare(declared)
	if err != nil {
		return nil, nil, input.InFile(report.Name, err)
	}
	return tree, report, nil
}

// ReadDeclared is ReadCategories for rows that need not make a tree by themselves.
func ReadDeclared(file *source.File, options input.Options) ([]catalog.Declared, *input.Report, error) {
	declared, report, err := readTaxonomy(file)
	if report == nil && err == nil {
		return readCategoryTable(file, options)
	}
	return declared, report, err
}

var errManyCategories = fmt.Errorf("there are more than the limit of %d categories", catalog.MaxCategories)

func readCategoryTable(
	file *source.File, options input.Options,
) (declared []catalog.Declared, report *input.Report, err error) {
	t, err := table.Open(file, CategorySchema, options)
	if err != nil {
		return nil, nil, err
	}
	defer t.Close()
	columns, err := t.Bind(CategorySchema)
	if err != nil {
		return nil, nil, err
	}
	if err := t.CheckIDs(columns.First(categoryOwnID), columns.First(categoryParent)); err != nil {
		return nil, nil, err
	}
	notes, err := t.Scan(1, func(_ int, rows *table.Rows) error {
		for rows.Next() {
			text := func(field int) string { return strings.Clone(rows.Cell(columns.First(field))) }
			row := catalog.Declared{ID: cell.ID(text(categoryOwnID)), Name: cell.Text(text(categoryName)), Line: rows.Line()}
			if parent := text(categoryParent); !cell.IsNull(parent) {
				row.ParentID = cell.ID(parent)
			}
			switch {
			case row.ID == "" || len(row.ID) > order.MaxIDBytes:
				rows.Refuse(columns.Fault(categoryOwnID, row.ID, errors.New("must have 1 to 256 bytes")))
			case cell.IsRounded(row.ID):
				rows.Refuse(columns.Fault(categoryOwnID, row.ID, table.ErrRoundedID))
			case len(declared) == catalog.MaxCategories:
				return errManyCategories
			default:
				declared = append(declared, row)
			}
		}
		return rows.Err()
	})
	return declared, columns.Report(notes), err
}

var (
	// Google writes "123 - A > B", and Shopify "gid://…/ap-2-1   : A > B".
	taxonomyLine = regexp.MustCompile(`^(?:(\d+) +- +|(gid://\S+) *: +)(.+)$`)
	// Google also publishes its taxonomy without ids.
	taxonomyTitle = regexp.MustCompile(`(?i)^#.*taxonomy`)
)

// IsTaxonomy reports whether a file is written as Google's or Shopify's taxonomy.
func IsTaxonomy(file *source.File) bool {
	_, report, _ := readTaxonomy(file) // a faulty one is taken for a table
	return report != nil
}

// readTaxonomy returns no report for a file that is not a taxonomy.
func readTaxonomy(file *source.File) (declared []catalog.Declared, report *input.Report, err error) {
	if file.Format != source.Delimited {
		return nil, nil, nil
	}
	stream, err := file.Text()
	if err != nil {
		return nil, nil, input.InFile(file.Name, err)
	}
	defer stream.Close()

	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, source.MaxRowBytes)
	lines.Split(source.ScanLines)
	isTitled, hasIDs := false, false
	var paths [][]string
	for line := 1; lines.Scan(); line++ {
		text := cell.Text(cell.Trim(lines.Text()))
		if text == "" || text[0] == '#' {
			isTitled = isTitled || taxonomyTitle.MatchString(text)
			continue
		}
		parts := taxonomyLine.FindStringSubmatch(text)
		if len(declared) == 0 {
			hasIDs = parts != nil
			if !hasIDs && (!isTitled || strings.Contains(cell.Key(text), "parent")) {
				return nil, nil, nil
			}
		}
		if err := file.Encoding.Check(lines.Text()); err != nil {
			return nil, nil, fmt.Errorf("%s: line %d %w", file.Name, line, err)
		}
		row := catalog.Declared{Line: line}
		levels := catalog.Levels(text)
		row.ID = strings.Join(levels, catalog.PathSeparator)
		if hasIDs && parts != nil {
			row.ID, levels = cmp.Or(parts[1], parts[2]), catalog.Levels(parts[3])
		}
		if hasIDs && parts == nil || len(levels) == 0 {
			return nil, nil, fmt.Errorf("%s: line %d: %q is not a line of a taxonomy; write it like the others", file.Name,
				line, input.Shorten(text))
		}
		if len(declared) == catalog.MaxCategories {
			return nil, nil, input.InFile(file.Name, errManyCategories)
		}
		declared = append(declared, row)
		paths = append(paths, levels)
	}
	if len(declared) == 0 {
		return nil, nil, nil
	}
	if err = lines.Err(); err == nil {
		err = linkByPath(declared, paths)
	}
	if err != nil {
		return nil, nil, input.InFile(file.Name, err)
	}
	return declared, &input.Report{
		Name:  file.Name,
		Form:  "taxonomy",
		Notes: &input.Notes{Rows: int64(len(declared))},
	}, nil
}

// linkByPath gives each row its name and parent, from its path.
func linkByPath(declared []catalog.Declared, paths [][]string) error {
	ids := map[string]string{"": ""}
	for i, levels := range paths {
		ids[strings.Join(levels, catalog.PathSeparator)] = declared[i].ID
	}
	for i, levels := range paths {
		above := strings.Join(levels[:len(levels)-1], catalog.PathSeparator)
		parentID, known := ids[above]
		if !known {
			return &catalog.RowError{
				Line:    declared[i].Line,
				Problem: fmt.Sprintf("the parent %q is unknown; add a line for it", above),
			}
		}
		declared[i].Name = levels[len(levels)-1]
		declared[i].ParentID = parentID
	}
	return nil
}
