//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

type command struct {
	name  string
	args  []string
	input string
	// output is the file that the command makes, through its standard output if isStdout.
	output   string
	isStdout bool
}

// cost is wall-clock time and peak resident memory.
type cost struct{ seconds, megabytes float64 }

func (b *bench) measure(c command) (cost, error) {
	var stderr bytes.Buffer
	process := exec.Command(c.args[0], c.args[1:]...)
	process.Dir = b.folder
	process.Stdin = strings.NewReader(c.input)
	process.Stderr = &stderr
	if c.output != "" {
		// Neither side pays for dropping its last result.
		if err := os.Remove(filepath.Join(b.folder, c.output)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return cost{}, err
		}
	}
	if c.isStdout {
		file, err := os.Create(filepath.Join(b.folder, c.output))
		if err != nil {
			return cost{}, err
		}
		defer file.Close()
		process.Stdout = file
	}
	syscall.Sync() // nor for writing back what came before

	start := time.Now()
	if err := process.Run(); err != nil {
		return cost{}, fmt.Errorf("%q: %w\n%s", c.args, err, &stderr)
	}
	peak := float64(process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return cost{seconds: time.Since(start).Seconds(), megabytes: peak / 1e6}, nil
}

// alternate runs some commands in turn, so that a busy spell slows all, and prints and returns their medians.
func (b *bench) alternate(commands ...command) ([]cost, error) {
	seconds := make([][]float64, len(commands))
	megabytes := make([][]float64, len(commands))
	for run := -1; run < b.runs; run++ {
		for i, c := range commands {
			spent, err := b.measure(c)
			if err != nil {
				return nil, err
			}
			if run >= 0 {
				seconds[i] = append(seconds[i], spent.seconds)
				megabytes[i] = append(megabytes[i], spent.megabytes)
			}
		}
	}
	medians := make([]cost, len(commands))
	for i, c := range commands {
		slices.Sort(seconds[i])
		slices.Sort(megabytes[i])
		medians[i] = cost{seconds: seconds[i][b.runs/2], megabytes: megabytes[i][b.runs/2]}
		fmt.Printf("  %-7s %6.2f s (%.2f to %.2f) %6.0f MB\n", c.name, medians[i].seconds, seconds[i][0],
			seconds[i][b.runs-1], medians[i].megabytes)
	}
	return medians, nil
}

// sameFiles compares in pieces, since this process's own peak memory would count for its children.
func sameFiles(first, second string) (rows int, err error) {
	var files [2]*os.File
	for i, path := range []string{first, second} {
		files[i], err = os.Open(path)
		if err != nil {
			return 0, err
		}
		defer files[i].Close()
	}
	ours := make([]byte, 1<<16)
	theirs := make([]byte, 1<<16)
	for {
		n, err := io.ReadFull(files[0], ours)
		m, _ := io.ReadFull(files[1], theirs)
		if !bytes.Equal(ours[:n], theirs[:m]) {
			return 0, fmt.Errorf("the lists differ, after row %d", rows)
		}
		rows += bytes.Count(ours[:n], []byte{'\n'})
		if errors.Is(err, io.EOF) {
			return rows - 1, nil
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, err
		}
	}
}
