package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/ranking/batchjob"
)

func newInputsCommand() *cobra.Command {
	var now bool
	command := &cobra.Command{
		Use:   "inputs [flags] [RUN]",
		Short: "Write what a batch job needs to count a run",
		Long: "Writes the time, log positions, rules and catalog of RUN, or else of the live run, " +
			"to standard output as JSON Lines.\n" +
			"The server first archives the run's events, and keeps the run for the job's result.",
		Example: "  brisk runs inputs > inputs.jsonl\n  brisk runs inputs --now > inputs.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if now && len(args) > 0 {
				return errors.New("name a run, or pass --now, but not both")
			}
			server, err := Connect(command.Flags(), config.ScopeAdmin)
			if err != nil {
				return err
			}
			if now {
				var draft types.Run
				if err := server.Do(command.Context(), client.JSON(http.MethodPost, "/v1/runs", types.RunRequest{Draft: true}),
					&draft); err != nil {
					return remoteError(err)
				}
				args = []string{draft.RunID}
			}
			return remoteError(server.Do(command.Context(), longPost(runPath(args, "inputs"), nil), command.OutOrStdout()))
		},
	}
	command.Flags().BoolVar(&now, "now", false, "take all that has been accepted, for a result that is to be loaded")
	return command
}

func newLoadCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "load [flags] DIR",
		Short: "Publish the output of a batch job, through the usual checks",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			call := longPost("/v1/runs/load", nil)
			call.Query = url.Values{"force": {strconv.FormatBool(force)}}
			return sendJobOutput(command, args[0], call, writeRun)
		},
	}
	command.Flags().BoolVar(&force, "force", false, "pass the shift check, lift a pin, and replace a later run")
	return command
}

func sendJobOutput[Reply any](
	command *cobra.Command, folder string, call client.Call, write func(io.Writer, *Reply),
) error {
	var body source.Spool
	defer body.Close() //nolint:errcheck // only a copy
	for _, part := range batchjob.Folders {
		if err := copyParts(&body, filepath.Join(folder, part)); errors.Is(err, fs.ErrNotExist) {
			return badInput(fmt.Errorf("%s has no folder %s; name the job's --out, once the job has finished", folder, part))
		} else if err != nil {
			return badInput(err)
		}
	}
	call.Type, call.Body = types.LinesType, io.NewSectionReader(&body, 0, body.Size())
	return callAndShow(command, call, write)
}

func copyParts(to io.Writer, folder string) error {
	entries, err := os.ReadDir(folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		if name := entries[i].Name(); !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "_") {
			err = copyText(to, filepath.Join(folder, name))
		}
	}
	return err
}

func copyText(to io.Writer, path string) error {
	file, err := source.Open(path, nil, "")
	if errors.Is(err, source.ErrEmpty) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := file.Text()
	if err == nil {
		defer text.Close()
		_, err = io.Copy(to, io.MultiReader(text, strings.NewReader("\n")))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
