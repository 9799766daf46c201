package archivefile

import (
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/brisk/brisk/internal/ranking/count"
)

type hourlyRow struct {
	Hour      int64  `parquet:"hour,timestamp(millisecond),dict"`
	ProductID string `parquet:"product_id"`
	Units     int64  `parquet:"net_units,decimal(3:18)"`
	Orders    int64  `parquet:"orders"`
	Buyers    int64  `parquet:"distinct_buyers"`
	LineKey   string `parquet:"line_key,optional"`
}

// HourlyWriter writes a file of the hourly table.
type HourlyWriter struct {
	out       *parquet.GenericWriter[hourlyRow]
	rows      []hourlyRow
	groupRows int
}

// NewHourlyWriter starts a file.
func NewHourlyWriter(out io.Writer) *HourlyWriter {
	return &HourlyWriter{out: newWriter[hourlyRow](out, Hourly, 1)}
}

// Add adds a row, whose id must last until Close.
func (w *HourlyWriter) Add(hour *count.Hour) error {
	row := hourlyRow{Hour: int64(hour.Start), Units: int64(hour.Units), Orders: hour.Orders, Buyers: hour.Buyers}
	row.ProductID, row.LineKey = soldAs(hour.ProductID)
	w.rows = append(w.rows, row)
	if len(w.rows) < chunkRows {
		return nil
	}
	_, err := w.out.Write(w.rows)
	w.rows = w.rows[:0]
	w.groupRows += chunkRows
	if err != nil || w.groupRows < groupRows {
		return err
	}
	w.groupRows = 0
	return w.out.Flush()
}

// Close ends the file.
func (w *HourlyWriter) Close() error {
	if _, err := w.out.Write(w.rows); err != nil {
		return err
	}
	return w.out.Close()
}
