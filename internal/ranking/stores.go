package ranking

import (
	"github.com/brisk/brisk/internal/storage"
)

// Stores are all that the service keeps its data in.
type Stores struct {
	Log     storage.Log
	Records storage.Records
	// Blobs has OwnFolders, and Tables has TableFolders, which other programs read too.
	Blobs, Tables storage.Blobs
}
