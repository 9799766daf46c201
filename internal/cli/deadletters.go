package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/input/topic"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/server"
	"github.com/brisk/brisk/internal/storage/kafka"
)

// maxDeadLetters is how many of the newest are looked at, unless --last says otherwise.
const maxDeadLetters = 100_000

func newDeadLettersCommand() *cobra.Command {
	var printsMessages bool
	var last int64
	command := &cobra.Command{
		Use:   "dead-letters [flags]",
		Short: "List the messages of the shop's topic that could not be read",
		Long: "Lists the dead letters: when each was written, where its message is, and what is wrong with it.\n" +
			"With --messages it fetches the messages from the shop's topic, and prints each on a line, to be mended.",
		Example: "  brisk dead-letters\n  brisk dead-letters --messages > bad.jsonl",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if last < 1 {
				return fmt.Errorf("--last takes 1 or more, not %d", last)
			}
			settings, err := loadSettings(command.Flags())
			if err != nil {
				return err
			}
			if len(settings.Cluster.Kafka.Brokers) == 0 {
				return badInput(errors.New("no Kafka brokers are set; pass the server's --config, or --kafka"))
			}
			client, err := kafka.Open(&settings.Cluster.Kafka)
			if err != nil {
				return badInput(err)
			}
			defer client.Close()
			if !printsMessages {
				return badInput(listDeadLetters(command.Context(), client, last, command.OutOrStdout()))
			}
			// The schema of messages that were given up may be there by now.
			settings.Cluster.Kafka.Registry.SkippedSchemas = nil
			decoder, err := topic.NewDecoder(&settings.Cluster.Kafka)
			if err != nil {
				return badInput(err)
			}
			return badInput(printBadMessages(command.Context(), client, decoder, last, command.OutOrStdout()))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	defineSettings(flags)
	flags.String("kafka", "", "Kafka's `BROKERS`, as host:port with commas between")
	flags.BoolVar(&printsMessages, "messages", false, "print the messages themselves, which may have buyers' details")
	flags.Int64Var(&last, "last", maxDeadLetters, "take only the newest `N` dead letters")
	return command
}

func listDeadLetters(ctx context.Context, client *kafka.Client, last int64, out io.Writer) error {
	return client.DeadLetters(ctx, last, func(letter kafka.DeadLetter) error {
		_, err := fmt.Fprintf(out, "%s  %s  %s\n",
			letter.Time.UTC().Format(time.RFC3339), printable(letter.Source()), printable(letter.Reason))
		return err
	})
}

func printBadMessages(
	ctx context.Context, client *kafka.Client, decoder *topic.Decoder, last int64, out io.Writer,
) error {
	isTerminal := terminalOf(out).Width > 0
	undecoded := 0
	var lastCause error
	write := func(record *kafka.Message) error {
		message := server.MessageOf(record)
		// Avro and Protobuf are printed as JSON, or not at all, since their bytes would not outlast a line of text.
		if fault, err := decoder.Decode(ctx, message); fault != nil || err != nil {
			undecoded++
			lastCause = errors.Join(fault, err)
			return nil
		}
		text := asOneLine(message)
		if isTerminal {
			text = printable(text)
		}
		_, err := fmt.Fprintln(out, text)
		return err
	}
	var inShopTopic []kafka.DeadLetter
	err := client.DeadLetters(ctx, last, func(letter kafka.DeadLetter) error {
		if letter.Copy != nil {
			return write(letter.Copy)
		}
		if letter.Expired == 0 {
			inShopTopic = append(inShopTopic, letter)
		}
		return nil
	})
	if err != nil {
		return err
	}
	gone, err := client.Originals(ctx, inShopTopic, write)
	if err == nil && gone > 0 {
		err = fmt.Errorf("the shop's topic no longer has %s of these; send those orders with brisk import",
			report.Count(gone, "message"))
	}
	if undecoded > 0 {
		err = errors.Join(err, fmt.Errorf("%s cannot be printed as JSON; the last: %w",
			report.Count(undecoded, "message"), lastCause))
	}
	return err
}

// asOneLine moves a message's id and type from its headers into a CloudEvent, which a line can carry.
func asOneLine(message *topic.Message) string {
	text := string(bytes.TrimSpace(message.Content()))
	objects, _ := topic.Unwrap(message) // one that cannot be unwrapped is printed as it is
	if len(objects) == 1 {
		text = objects[0]
	} else if len(objects) > 1 {
		text = "[" + strings.Join(objects, ",") + "]"
	}
	return strings.NewReplacer("\r", " ", "\n", " ").Replace(text)
}
