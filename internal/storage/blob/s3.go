package blob

import (
	"context"
	"errors"
	"net/url"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	transfer "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

const (
	// partBytes lets a file have 160 GB, in S3's 10,000 parts.
	partBytes = 16 << 20
	// abortTimeout bounds the request that frees the parts of a failed upload. AbortAbandoned gets the rest.
	abortTimeout = 3 * time.Second
)

// bucket is one folder of an S3 bucket. Every request to it runs under watch.
type bucket struct {
	*blob.Bucket
	*watchdog
	client       *s3.Client
	name, prefix string
	options      s3blob.Options
}

func openBucket(ctx context.Context, address *url.URL, prefix string) (*bucket, error) {
	// The opener reads the URL, but has no place for an HTTP client. So its S3 client is made again with one.
	var opener s3blob.URLOpener
	configured, err := opener.OpenBucketURL(ctx, address)
	if err != nil {
		return nil, err
	}
	var client *s3.Client
	if !configured.As(&client) {
		return nil, errors.New("the bucket has no S3 client")
	}
	client = s3.New(client.Options(), func(o *s3.Options) { o.HTTPClient = progressClient{o.HTTPClient} })
	whole, err := s3blob.OpenBucket(ctx, client, address.Host, &opener.Options)
	if err != nil {
		return nil, err
	}
	return &bucket{
		Bucket: blob.PrefixedBucket(whole, prefix), watchdog: newWatchdog(),
		client: client, name: address.Host, prefix: prefix, options: opener.Options,
	}, nil
}

// upload sends a file. It does not use the Bucket's writer, which cannot abort an upload once its context has ended.
func (b *bucket) upload(key, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	input := &transfermanager.UploadObjectInput{
		Bucket: &b.name, Key: new(b.prefix + key), Body: file, ContentType: new("application/octet-stream"),
		ServerSideEncryption: transfer.ServerSideEncryption(b.options.EncryptionType),
	}
	if b.options.KMSEncryptionID != "" {
		input.SSEKMSKeyID = &b.options.KMSEncryptionID
	}
	uploader := transfermanager.New(b.client, func(o *transfermanager.Options) {
		o.PartSizeBytes = partBytes
		o.Concurrency = 2
		o.FailTimeout = abortTimeout
		o.RequestChecksumCalculation = b.options.RequestChecksumCalculation
	})
	return b.watch(func(ctx context.Context) error {
		_, err := uploader.UploadObject(ctx, input)
		return err
	})
}
