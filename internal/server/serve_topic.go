package server

import (
	"strings"

	"github.com/brisk/brisk/internal/input/topic"
	"github.com/brisk/brisk/internal/storage/kafka"
)

// MessageOf returns a Kafka record as the readers take it.
func MessageOf(record *kafka.Message) *topic.Message {
	m := &topic.Message{Value: record.Value}
	if len(record.Headers) > 0 {
		m.Headers = make(map[string]string, len(record.Headers))
	}
	for _, header := range record.Headers {
		m.Headers[strings.ToLower(header.Key)] = string(header.Value)
	}
	return m
}
