//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/brisk/brisk/internal/testenv"
)

// command runs one of Brisk's against the server, and returns its output and its time.
func (s *server) command(args ...string) ([]byte, time.Duration, error) {
	start := time.Now()
	text, err := output(append(append([]string{s.brisk}, args...), "--server", s.address, "--token", token)...)
	return text, time.Since(start), err
}

// audit times a recount from the archive beside the Spark job, and fails unless both agree with the live run.
func (b *bench) audit(s *shop) error {
	fmt.Printf("Counting %d lines again from the archive, for %d products and %d categories\n", 4*s.products, s.products,
		s.categoryCount)
	server, err := b.loaded(s, oneBoard)
	if err == nil {
		_, err = server.runNow()
	}
	if err == nil {
		_, _, err = server.command("archive")
	}
	if err != nil {
		return err
	}
	inputs, _, err := server.command("runs", "inputs")
	if err = errors.Join(err, os.WriteFile(filepath.Join(b.folder, "inputs.jsonl"), inputs, 0o600)); err != nil {
		return err
	}
	// A new start, so that the peak memory is not the import's.
	b.stopAll()
	server, err = b.loaded(s, oneBoard)
	if err != nil {
		return err
	}
	var sparkBytes int64
	medians, err := b.alternate("ms", []string{"brisk audit", "The Spark job"}, func(index int) (float64, error) {
		if index == 0 {
			_, took, err := server.command("audit")
			return float64(took.Milliseconds()), err
		}
		took, peak, err := b.spark(server)
		sparkBytes = max(sparkBytes, peak)
		return float64(took.Milliseconds()), err
	})
	if err != nil {
		return err
	}
	peak := memoryOf(server.process.Process.Pid, "VmHWM")
	agreement, _, differs := server.command("audit", "--against", filepath.Join(b.folder, "result"))
	_, rebuilt, failed := server.command("rebuild")
	fmt.Printf("  The audit has %.1f× the speed. The server has peaked at %.0f MB, "+
		"and Spark at %.0f MB.\n  Against Spark: %s  brisk rebuild takes %.1f s.\n",
		medians[1]/medians[0], peak/1e6, float64(sparkBytes)/1e6, agreement, rebuilt.Seconds())
	return errors.Join(differs, failed)
}

func (b *bench) spark(server *server) (took time.Duration, peakBytes int64, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	if err := os.RemoveAll(filepath.Join(b.folder, "result")); err != nil {
		return 0, 0, err
	}
	job := testenv.SparkJob(ctx, b.folder, []string{"--driver-memory", "8g"}, "--archive",
		filepath.Join(server.data, "archive"), "--inputs", "inputs.jsonl", "--out", "result")
	start := time.Now()
	if text, err := job.CombinedOutput(); err != nil {
		return 0, 0, fmt.Errorf("%w\n%s", err, text)
	}
	return time.Since(start), job.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10, nil
}
