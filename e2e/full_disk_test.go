//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAServerStartsOnAFullDiskAndRecoversWithoutARestart(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, quietShop)
	server.stock()
	pass := server.openSale("drop")
	want := server.lists("")
	server.stop()

	const fillBlocks = "cat /dev/zero > disk/filler/blocks"
	for name, fill := range map[string]string{
		// The earlier release deletes these files when it stops, and so does a backup of a server that has stopped.
		"no room for the WAL's index": "rm -f disk/data/*-shm disk/data/*-wal; " + fillBlocks,
		"no room for any new file":    fillBlocks + "; n=0; while touch disk/filler/$n; do n=$((n + 1)); done",
	} {
		t.Run(name, func(t *testing.T) {
			own := t.TempDir()
			must(t, os.Mkdir(own+"/disk", 0o700))
			script := fmt.Sprintf(`cp -R %s/brisk-data disk/data && mkdir disk/filler && { %s; } 2>/dev/null; exec "$@"`, folder, fill)
			prefix := slices.Concat(testenv.SmallDisk(t, own+"/disk", "8m,nr_inodes=64"), []string{"sh", "-c", script, "sh"})
			server := serveIn(t, own, quietShop+"data: disk/data", prefix...)
			sameText(t, "the lists", server.ok("GET /v1/export?format=csv", ""), want)
			server.ok("GET /readyz", "")
			contains(t, server.ok("GET /v1/sales/drop", ""), `"id":"drop"`)
			hold := server.awaitState("drop", pass, entry.Holding).Hold.ID
			writes := map[string]string{
				"POST /v1/events":                     `{"order_id":"9","product_id":"lid","units":1,"ts":"2026-10-10T12:00:00Z"}`,
				"POST /v1/holds/" + hold + "/confirm": `{"payment_id": "p"}`,
				"POST /v1/runs":                       "",
			}
			for request, body := range writes {
				if status, reply := server.try(request, body); status != http.StatusInsufficientStorage {
					t.Errorf("%s answers %d: %s", request, status, reply)
				}
			}

			disk := fmt.Sprintf("/proc/%d/root%s/disk", server.command.Process.Pid, own)
			must(t, os.RemoveAll(disk+"/filler"))
			for request, body := range writes {
				server.ok(request, body)
			}
			server.awaitState("drop", pass, entry.Purchased)
			// The run that failed on the full disk has waited in memory for its row.
			contains(t, server.cli("actions"), "makeRun (failed disk_full)")
			contains(t, server.lists(""), ",lid,")
			// Other processes can read the databases again.
			backup := exec.Command("nsenter", "--target", fmt.Sprint(server.command.Process.Pid), "--mount")
			if os.Geteuid() != 0 {
				backup.Args = append(backup.Args, "--user", "--preserve-credentials")
			}
			backup.Args = append(backup.Args, "brisk", "backup", "--data", own+"/disk/data", t.TempDir())
			if output, err := backup.CombinedOutput(); err != nil {
				t.Errorf("brisk backup: %v: %s", err, output)
			}
		})
	}
}
