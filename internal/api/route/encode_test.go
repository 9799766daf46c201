package route

import (
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestEncodeWritesOnlyANilPointerAsNull(t *testing.T) {
	text, err := Encode(struct {
		List    []int
		Map     map[string]int
		Pointer *int
		Omitted []int `json:",omitempty"`
		Text    string
	}{Text: "<&>"})
	testenv.Must(t, err)
	testenv.Same(t, string(text), `{"List":[],"Map":{},"Pointer":null,"Text":"<&>"}`+"\n")
}
