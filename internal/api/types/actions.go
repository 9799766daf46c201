package types

import (
	"github.com/brisk/brisk/internal/action"
)

// Actions is one page of the record of admin actions, newest first.
type Actions struct {
	Actions []Action `json:"actions"`
	Next    *string  `json:"next" doc:"The value of after for the next page, or null on the last."`
	You     string   `json:"you" doc:"The actor that the token of this request is recorded as."`
	Unsaved int      `json:"unsaved" doc:"How many actions this server could not store yet. The list lacks them, or their outcomes."`
}

// Action is something that was done with an admin token, or that a lesser token was refused.
type Action struct {
	At        string         `json:"at" format:"date-time" doc:"When it began."`
	Actor     string         `json:"actor" doc:"The token's name, or else its scope and fingerprint."`
	Address   string         `json:"address" doc:"The caller's. It is empty for a reload of the config."`
	Server    string         `json:"server" doc:"The host and port of the server that took it."`
	RequestID string         `json:"request_id"`
	Action    string         `json:"action" doc:"The id of the operation in this document, or reloadConfig."`
	Subject   string         `json:"subject" doc:"The id of the sale, run, import or other thing that it is on, if any."`
	Outcome   action.Outcome `json:"outcome" enum:"started,done,refused,failed" doc:"It stays started if the server has stopped meanwhile."`
	Code      string         `json:"code,omitempty" doc:"That of the problem, if it was refused or has failed."`
	Details   map[string]any `json:"details" doc:"What was asked for, and what has changed."`
}
