package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// PinEvents has the shards' logs refuse any topic but the one with an id. In another of the same name, their offsets
// would skip and delete events that were never read.
func (c *Client) PinEvents(id string) { c.eventsID.Store(&id) }

// eventsMetadata fails if Brisk's topic is not the pinned one.
func (c *Client) eventsMetadata(ctx context.Context) (*kmsg.MetadataResponseTopic, error) {
	topic, _, err := c.metadata(ctx, c.settings.EventsTopic())
	if err != nil {
		return nil, err
	}
	if id := c.eventsID.Load(); id != nil && *id != fmt.Sprintf("%x", topic.TopicID) {
		return nil, fmt.Errorf("the topic %s has been replaced", c.settings.EventsTopic())
	}
	return topic, nil
}
