package orderfile

import (
	"github.com/brisk/brisk/internal/input/envelope"
	"github.com/brisk/brisk/internal/input/table"
)

// openCloudEvent rewrites a CloudEvent of Debezium's, or one with data_base64, as one whose data is the event.
// It returns "" for one that is passed over, and any other object as it is.
func (r *objectReader) openCloudEvent(text string) (string, *table.RowError) {
	outer := envelope.ParseCloudEvent(text)
	if outer == nil {
		return text, nil
	}
	meaning := r.ownType(outer.Type)
	if meaning == Ignore {
		return "", nil
	}
	event, err := outer.Open()
	if err != nil {
		return "", &table.RowError{Problem: err.Error()}
	}
	if event.Data == nil {
		return "", nil
	}
	if event.Type == "" && meaning != "" {
		event.Type = outer.Type
	}
	return event.String(), nil
}
