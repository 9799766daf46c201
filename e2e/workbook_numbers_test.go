package e2e

import (
	"path/filepath"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestAWholeNumberInAWorkbookHasNoFraction(t *testing.T) {
	book := excelize.NewFile()
	must(t, book.SetSheetRow("Sheet1", "A1", &[]string{"Order ID", "Date", "Quantity", "Product ID"}))
	must(t, book.SetSheetRow("Sheet1", "A2", &[]any{1, "2026-03-14", 2, 141}))
	must(t, book.SetSheetRow("Sheet1", "A3", &[]any{2, "2026-03-14", 3}))
	must(t, book.SetCellFloat("Sheet1", "D3", 141, 1, 64)) // It is stored as 141.0.
	path := filepath.Join(t.TempDir(), "orders.xlsx")
	must(t, book.SaveAs(path))
	checkProducts(t, "the workbook", brisk(t, "rank", path, "--format", "csv"), []string{"141||5|5"})
}
