package blob

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// abandonedAfter is far longer than one part of a live upload takes.
const abandonedAfter = 15 * time.Minute

// unfinishedUpload is a multipart upload that has been neither completed nor aborted. S3 bills for its parts.
type unfinishedUpload struct {
	key, id string
	parts   int
}

// AbortAbandoned aborts the uploads that a crash or an outage has left unfinished, until the context ends.
// Those are the ones that gain no part between two looks, so other servers' live uploads stay and no clock matters.
func (s *Storage) AbortAbandoned(ctx context.Context, logger *slog.Logger) {
	if s.bucket == nil {
		return
	}
	looks := time.NewTicker(abandonedAfter)
	defer looks.Stop()
	var seen map[unfinishedUpload]bool
	for wasFailing := false; ; {
		var err error
		seen, err = s.bucket.abortUnchanged(seen)
		if err != nil && !wasFailing && ctx.Err() == nil {
			logger.Warn("unfinished uploads cannot be cleared from the object storage", "error", err)
		}
		wasFailing = err != nil
		select {
		case <-looks.C:
		case <-ctx.Done():
			return
		}
	}
}

// UnfinishedUploads counts Brisk's multipart uploads that are under way or abandoned.
func (s *Storage) UnfinishedUploads() (int, error) {
	if s.bucket == nil {
		return 0, nil
	}
	uploads, err := s.bucket.unfinishedUploads()
	return len(uploads), err
}

// abortUnchanged aborts the uploads that are as they were seen before, and returns the others.
func (b *bucket) abortUnchanged(before map[unfinishedUpload]bool) (others map[unfinishedUpload]bool, err error) {
	uploads, err := b.unfinishedUploads()
	others = map[unfinishedUpload]bool{}
	for _, upload := range uploads {
		if !before[upload] {
			others[upload] = true
			continue
		}
		err = errors.Join(err, b.watch(func(ctx context.Context) error {
			input := &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &upload.key, UploadId: &upload.id}
			_, err := b.client.AbortMultipartUpload(ctx, input)
			return unlessGone(err)
		}))
	}
	return others, err
}

// unlessGone passes over an upload that somebody has completed or aborted meanwhile.
func unlessGone(err error) error {
	if err != nil && strings.Contains(err.Error(), "NoSuchUpload") {
		return nil
	}
	return err
}

func (b *bucket) unfinishedUploads() (uploads []unfinishedUpload, _ error) {
	err := b.watch(func(ctx context.Context) error {
		input := &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &b.prefix}
		pages := s3.NewListMultipartUploadsPaginator(b.client, input)
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, listed := range page.Uploads {
				key := aws.ToString(listed.Key)
				if !isOwnFile(key) {
					continue
				}
				parts, err := b.countParts(ctx, listed)
				if err != nil {
					return err
				}
				uploads = append(uploads, unfinishedUpload{key, aws.ToString(listed.UploadId), parts})
			}
		}
		return nil
	})
	return uploads, err
}

func (b *bucket) countParts(ctx context.Context, upload types.MultipartUpload) (count int, _ error) {
	input := &s3.ListPartsInput{Bucket: &b.name, Key: upload.Key, UploadId: upload.UploadId}
	pages := s3.NewListPartsPaginator(b.client, input)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return 0, unlessGone(err)
		}
		count += len(page.Parts)
	}
	return count, nil
}
