package catalog

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
)

// A field that is added to Row and not to packRow would be lost from every patch.
func TestAPackedRowKeepsEveryField(t *testing.T) {
	fields := reflect.TypeFor[Row]()
	for i := range fields.NumField() {
		if !fields.Field(i).IsExported() {
			continue
		}
		var row, unpacked Row
		switch field := reflect.ValueOf(&row).Elem().Field(i); {
		case field.Kind() == reflect.String:
			field.SetString("thé")
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.CanInt():
			field.SetInt(-1 << 30)
		case field.CanUint():
			field.SetUint(3)
		case field.Kind() == reflect.Array:
			field.Set(reflect.ValueOf(FacetValues{"a\n", "", "b\nc\n"}))
		default:
			field.Set(reflect.ValueOf([]string{"a", "", "b"}))
		}
		packedRow(packRow(nil, row)).unpack(&unpacked)
		if !reflect.DeepEqual(unpacked, row) {
			t.Errorf("with %s, got %+v", fields.Field(i).Name, unpacked)
		}
	}
}

func TestAPatchIsRefusedAtItsFirstFaultyLine(t *testing.T) {
	var rows []Row
	for line := 1; line <= 100; line++ {
		rows = append(rows, Row{ID: fmt.Sprintf("%05000d", line), Line: line})
	}
	empty, err := NewBuilder(NewTree()).Build()
	if err != nil {
		t.Fatal(err)
	}
	_, err = empty.Patched(NewTree(), rows)
	if fault := (*RowError)(nil); !errors.As(err, &fault) || fault.Line != 1 {
		t.Errorf("got %v", err)
	}
}
