// Package testenv finds what some tests need and a machine may lack.
package testenv

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// lacks skips the test, or fails it if BRISK_TEST_REQUIRE lists the thing.
func lacks(t testing.TB, thing, advice string) {
	t.Helper()
	if slices.Contains(strings.Split(os.Getenv("BRISK_TEST_REQUIRE"), ","), thing) {
		t.Fatalf("required, but missing: %s", advice)
	}
	t.Skipf("skipped: %s", advice)
}

// startFolder is read before any test can change the working folder.
var startFolder, _ = os.Getwd()

// Root returns the top folder of the checkout: the nearest one with a go.mod, from where the program started.
func Root() string {
	for folder := startFolder; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
	}
	return startFolder
}

// PublicData returns the folder that holds data/ and cases/: public data sets,
// which the repository does not carry, and their known results.
func PublicData(t testing.TB) string {
	t.Helper()
	folder := filepath.Join(Root(), "..", "shared")
	if _, err := os.Stat(filepath.Join(folder, "data")); err != nil {
		lacks(t, "data", "this test reads public data sets from ../shared/data")
	}
	return folder
}

// Browser returns the path of Chromium or Chrome.
func Browser(t testing.TB) string {
	t.Helper()
	for _, name := range []string{os.Getenv("BRISK_TEST_BROWSER"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	lacks(t, "browser", "this test needs chromium on the PATH, or a browser's path in BRISK_TEST_BROWSER")
	return ""
}

// Firefox returns the path of that browser.
func Firefox(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"firefox-esr", "firefox"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	lacks(t, "firefox", "this test needs firefox on the PATH")
	return ""
}

// Promtool returns the path of Prometheus's promtool.
func Promtool(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("promtool")
	if err != nil {
		lacks(t, "promtool", "this test needs Prometheus's promtool on the PATH")
	}
	return path
}

// SmallDisk returns the start of a command line that runs a program with a file
// system of the given size on a folder, which only that program sees.
func SmallDisk(t testing.TB, folder, size string) []string {
	t.Helper()
	prefix := []string{
		"unshare", "--map-root-user", "--mount", "sh", "-c",
		`mount -t tmpfs -o "size=$1" tmpfs "$2" && shift 2 && exec "$@"`, "sh", size, folder,
	}
	if os.Geteuid() == 0 {
		prefix = slices.Delete(prefix, 1, 2)
	}
	if exec.Command(prefix[0], append(prefix[1:], "true")...).Run() != nil {
		lacks(t, "mount", "this test needs Linux, and leave to mount a tmpfs with unshare")
	}
	return prefix
}

// DuckDB returns the path of its command line.
func DuckDB(t testing.TB) string {
	t.Helper()
	path := filepath.Join(Root(), ".cache/python/bin/duckdb")
	if _, err := os.Stat(path); err != nil {
		lacks(t, "duckdb", "this test needs DuckDB, which make test installs")
	}
	return path
}

// SparkJob returns a command that runs spark/rank.py in local mode, in a folder.
func SparkJob(ctx context.Context, folder string, sparkFlags []string, args ...string) *exec.Cmd {
	python := filepath.Join(Root(), ".cache/python/bin")
	command := exec.CommandContext(ctx, filepath.Join(python, "spark-submit"), slices.Concat([]string{
		"--master", "local[*]", "--conf", "spark.ui.enabled=false", "--conf",
		fmt.Sprint("spark.sql.shuffle.partitions=", runtime.NumCPU()),
	}, sparkFlags, []string{filepath.Join(Root(), "spark/rank.py")}, args)...)
	command.Dir, command.Env = folder, append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1",
		"PATH="+python+string(os.PathListSeparator)+os.Getenv("PATH"))
	if java := filepath.Join(Root(), ".cache/servers/lib/jvm"); os.Getenv("JAVA_HOME") == "" {
		if _, err := os.Stat(java); err == nil {
			command.Env = append(command.Env, "JAVA_HOME="+java)
		}
	}
	return command
}

// NeedSpark is for a test that calls SparkJob.
func NeedSpark(t testing.TB) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(Root(), ".cache/python/bin/spark-submit")); err != nil {
		lacks(t, "spark", "this test needs Spark, which make test installs")
	}
}

// Axe returns the script of axe-core, the accessibility checker.
func Axe(t testing.TB) string {
	t.Helper()
	script, err := os.ReadFile(filepath.Join(Root(), "node_modules/axe-core/axe.min.js"))
	if err != nil {
		lacks(t, "axe", "this test needs axe-core; install it with npm ci")
	}
	return string(script)
}

// ShopifySchema returns the path of Shopify's own schema for a version of its Admin API.
func ShopifySchema(t testing.TB, version string) string {
	t.Helper()
	pattern := filepath.Join(Root(), ".cache/shopify-*[0-9]/dist/data/admin_"+version+".json.gz")
	paths, _ := filepath.Glob(pattern) // the pattern is sound
	if len(paths) == 0 {
		lacks(t, "shopify-schema", "this test needs Shopify's schema, which make test fetches with npm")
	}
	return slices.Max(paths)
}

// StripeMock starts Stripe's own checker of requests, and returns its URL.
func StripeMock(t testing.TB) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(Root(), ".cache/stripe-mock-*/stripe-mock")) // the pattern is sound
	if len(paths) == 0 {
		lacks(t, "stripe-mock", "this test needs stripe-mock, which make test installs")
	}
	command := exec.CommandContext(t.Context(), slices.Max(paths), "-http-addr", "127.0.0.1:0")
	output, err := command.StdoutPipe()
	Must(t, err)
	Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // it has been killed
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if _, address, found := strings.Cut(lines.Text(), "HTTP at address: "); found {
			go io.Copy(io.Discard, output) //nolint:errcheck // only its log
			return "http://" + address
		}
	}
	t.Fatal("stripe-mock has not started")
	return ""
}
