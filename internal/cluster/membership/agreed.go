package membership

import (
	"context"
	"time"
)

// What a deployment's servers agree on, in PostgreSQL. A server without it keeps them among its own records.
const (
	AgreedID      = "id"
	AgreedStorage = "storage is marked"
	AgreedLog     = "log"
	AgreedTopic   = "topic id"
	agreedStart   = "first reading"
	// AgreedCurrentTopic is set once another topic has taken the place of the first.
	AgreedCurrentTopic = "current topic id"
)

// Agree returns the first value that was proposed under a name. An empty one proposes nothing.
func (n *Node) Agree(ctx context.Context, name, proposed string) (string, error) {
	if n.Settings.Cluster.IsShared() {
		return n.Postgres.Agree(ctx, name, proposed)
	}
	records := n.Dir.Stores.Records
	if value, err := records.Get(ctx, "agreed/"+name); value != nil || proposed == "" || err != nil {
		return string(value), err
	}
	return proposed, records.Put(ctx, "agreed/"+name, []byte(proposed))
}

// FirstReading returns when the deployment first read a topic. If it never has, that is now.
func (n *Node) FirstReading(ctx context.Context, topic string, now time.Time) (time.Time, error) {
	agreed, err := n.Agree(ctx, agreedStart+" of "+topic, now.Format(time.RFC3339Nano))
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, agreed)
}
