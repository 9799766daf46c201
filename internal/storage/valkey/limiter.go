package valkey

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/brisk/brisk/internal/sale/guard"
)

// limitScript takes the time, the start of the window, the window, the limit, and a member to add or nothing.
// It returns the wait for room.
var limitScript = valkey.NewLuaScript(`
	redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[2])
	if ARGV[5] ~= '' and redis.call('ZSCORE', KEYS[1], ARGV[5]) then return 0 end
	local over = redis.call('ZCARD', KEYS[1]) - ARGV[4]
	if over >= 0 then
		return math.min(redis.call('ZRANGE', KEYS[1], over, over, 'WITHSCORES')[2] - ARGV[2], ARGV[3])
	end
	if ARGV[5] ~= '' then
		redis.call('ZADD', KEYS[1], ARGV[1], ARGV[5])
		redis.call('PEXPIRE', KEYS[1], ARGV[3])
	end
	return 0`)

// Limiter is a guard.Limiter. While Valkey is away, Spare stands in.
type Limiter struct {
	*Client
	Spare guard.Limiter
}

// digest keeps accounts and addresses out of keys.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:15])
}

func (l Limiter) ask(ctx context.Context, key, member string, limit int, now time.Time) (time.Duration, error) {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	var waitMs int64
	err := l.do(ctx, func(ctx context.Context, client valkey.Client) (err error) {
		args := []string{
			number(now.UnixMilli()),
			number(now.Add(-guard.LimitWindow).UnixMilli()),
			number(guard.LimitWindow.Milliseconds()),
			strconv.Itoa(limit),
			member,
		}
		waitMs, err = limitScript.Exec(ctx, client, []string{l.prefix + "limit1:" + digest(key)}, args).AsInt64()
		return err
	})
	return time.Duration(waitMs) * time.Millisecond, err
}

// Add implements guard.Limiter.
func (l Limiter) Add(ctx context.Context, key, member string, limit int, now time.Time) (time.Duration, error) {
	hashed := digest(member)
	if member == "" {
		hashed = rand.Text()
	}
	if wait, err := l.ask(ctx, key, hashed, limit, now); err == nil {
		return wait, nil
	}
	return l.Spare.Add(ctx, key, member, limit, now)
}

// Wait implements guard.Limiter.
func (l Limiter) Wait(ctx context.Context, key string, limit int, now time.Time) (time.Duration, error) {
	if wait, err := l.ask(ctx, key, "", limit, now); err == nil {
		return wait, nil
	}
	return l.Spare.Wait(ctx, key, limit, now)
}
