package orderfile

import (
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/envelope"
)

// openCloudEvent rewrites a CloudEvent of Debezium's, or one with data_base64, as one whose data is the event.
// It returns "" for one that is passed over, and any other object as it is.
func (r *objectReader) openCloudEvent(text string) (string, *input.Error) {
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
		return "", input.RowError(err)
	}
	if event.Data == nil {
		return "", nil
	}
	if event.Type == "" && meaning != "" {
		event.Type = outer.Type
	}
	return event.String(), nil
}
