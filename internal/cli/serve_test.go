package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestTheGreetingNamesAServerThatTheConfigDoesNotLeadTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "brisk.yaml")
	testenv.Must(t, os.WriteFile(path, []byte("listen: 127.0.0.1:8443"), 0o600))
	flags := newServeCommand().Flags()
	testenv.Must(t, flags.Set("config", path))
	testenv.Same(t, strings.Contains(importCommand(flags, "http://127.0.0.1:8443"), "--server"), false)

	testenv.Must(t, flags.Set("domain", "brisk.shop.example"))
	testenv.Contains(t, importCommand(flags, "http://127.0.0.1:8080"), " --server http://127.0.0.1:8080")
}
