package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/storage/datadir"
)

// defineRemote defines the flags that find a server, and a token for it.
func defineRemote(flags *pflag.FlagSet) {
	flags.String("server", "", "the server's `URL` (default: $BRISK_SERVER, or else the config's address)")
	flags.String("token", "", "a bearer `TOKEN` (default: $BRISK_TOKEN, or else the config's or the data folder's)")
	defineSettings(flags)
}

// Connect returns a client with the admin token, or else one for the given scope.
func Connect(flags *pflag.FlagSet, scope config.Scope) (*client.Client, error) {
	settings, err := loadSettings(flags)
	if err != nil {
		return nil, err
	}
	own := settings.AdminURL()
	server := strings.TrimSuffix(cmp.Or(flags.Lookup("server").Value.String(), os.Getenv("BRISK_SERVER"), own), "/")
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" ||
		parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("--server takes a URL such as https://brisk.shop.example, without a password or a query")
	}

	tokens := append([]string{flags.Lookup("token").Value.String(), os.Getenv("BRISK_TOKEN")},
		settings.API.Tokens[config.ScopeAdmin]...)
	token := cmp.Or(tokens...)
	// The data folder's token is for the server that uses the folder, and goes to no other machine unasked.
	isLocal := server == own || parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
	if token == "" && (isLocal || flags.Changed("data")) {
		token, err = datadir.AdminToken.Read(settings.Data)
	}
	if lesser := settings.API.Tokens[scope]; token == "" && len(lesser) > 0 {
		token = lesser[0]
		err = nil
	}
	return &client.Client{Server: server, Token: strings.TrimSpace(token)}, badInput(err)
}

// remoteError words a call's failure for the command line.
func remoteError(err error) error {
	if problem := (*types.Problem)(nil); errors.As(err, &problem) && (problem.Status == http.StatusUnauthorized ||
		problem.Status == http.StatusForbidden) && !strings.Contains(problem.Code, "pass") {
		reason := strings.Replace(problem.Detail, "the header Authorization: Bearer TOKEN, with ", "", 1)
		err = fmt.Errorf("the server refuses: %s. Set BRISK_TOKEN, or name the server's data folder with --data", reason)
	}
	return badInput(err)
}

// callCommand makes a command of one call, and of what shows its reply.
func callCommand[Reply any](
	command *cobra.Command, call func(args []string) client.Call, write func(io.Writer, *Reply),
) *cobra.Command {
	command.RunE = func(command *cobra.Command, args []string) error { return callAndShow(command, call(args), write) }
	return command
}

func callAndShow[Reply any](command *cobra.Command, call client.Call, write func(io.Writer, *Reply)) error {
	server, err := Connect(command.Flags(), config.ScopeRead)
	if err != nil {
		return err
	}
	var reply Reply
	if err := server.Do(command.Context(), call, &reply); err != nil {
		return remoteError(err)
	}
	return badInput(cmp.Or(show(command, &reply, write), failureIn(reply)))
}

// show writes a value for people or, with --json, for programs.
func show[T any](command *cobra.Command, value *T, write func(io.Writer, *T)) error {
	if command.Flags().Lookup("json").Value.String() != "true" {
		write(command.OutOrStdout(), value)
		return nil
	}
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// failureIn returns what a script must notice in a reply.
func failureIn(reply any) error {
	if made, isRun := reply.(types.Run); isRun && made.State == run.Held {
		return errors.New("the lists have not changed")
	} else if isRun && len(made.HeldBoards) > 0 && !made.Pinned {
		return errors.New("the lists of a held board have not changed")
	}
	if erased, isErased := reply.(types.Erased); isErased && len(erased.Unreached) > 0 {
		return errors.New("a sale may still have one of the buyers")
	}
	if audit, isAudit := reply.(types.RunAudit); isAudit {
		return auditFailure(&audit)
	}
	if audit, isAudit := reply.(audit.Audit); isAudit && audit.Divergence > 0 {
		return fmt.Errorf("the counters differ from the holds by %d", audit.Divergence)
	}
	return nil
}
