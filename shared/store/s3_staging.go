package store

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parallel"
)

// A staged object is a multipart upload that has not been completed. Every part is a whole number of
// PartUnits long, except the last, which is not (or is empty) and is sent once the others have arrived.
// So the parts alone tell whether an upload is finished, and no receipt needs to be kept.
const (
	PartUnit      = 8 << 20
	partsInFlight = 2
)

// UploadMemory is the most that one Upload holds, on S3; one on disk holds less. A buffer may be a quarter larger than its part.
func UploadMemory(partSize int64) int64 { return (partsInFlight + 1) * partSize * 5 / 4 }

// Stage implements Store.
func (s *S3) Stage(ctx context.Context, key string) (Upload, error) {
	input := &s3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: s.objectKey(key), ChecksumAlgorithm: s.partChecksum()}
	input.ServerSideEncryption, input.SSEKMSKeyId = s.encryption()
	created, err := createWithACL(s, func(acl types.ObjectCannedACL) (*s3.CreateMultipartUploadOutput, error) {
		input.ACL = acl
		return s.client.CreateMultipartUpload(ctx, input)
	})
	if err != nil {
		return nil, s.wrapCreateError(key, err)
	}
	upload := &s3Upload{ctx: ctx, store: s, key: key, id: created.UploadId}
	upload.partWriter = newPartWriter(ctx, upload, s.partSize, partsInFlight)
	return upload, nil
}

// partChecksum follows the SDK's setting, which users turn off for stores that lack checksums.
func (s *S3) partChecksum() types.ChecksumAlgorithm {
	if s.client.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenRequired {
		return ""
	}
	return types.ChecksumAlgorithmCrc32
}

type s3Upload struct {
	*partWriter
	ctx   context.Context
	store *S3
	key   string
	id    *string
}

func (u *s3Upload) newPart() ([]byte, error) { return buffer.Get(u.partSize)[:0], nil }

func (u *s3Upload) send(ctx context.Context, number int, part []byte) error {
	_, err := u.store.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: &u.store.bucket, Key: u.store.objectKey(u.key), UploadId: u.id,
		PartNumber: new(int32(number + 1)), Body: bytes.NewReader(part), ChecksumAlgorithm: u.store.partChecksum(),
	})
	if err == nil { // after a failure, the transport may still be reading it
		buffer.Put(part)
	}
	return u.store.fail("write", u.key, err)
}

func (u *s3Upload) Finish() error {
	if len(u.part) > 0 && len(u.part)%PartUnit == 0 { // it would not look like the last
		if err := u.sendRest(u.ctx); err != nil {
			return err
		}
	}
	return u.sendRest(u.ctx)
}

// finishedParts returns an upload's parts, or nil if it is unfinished.
func (s *S3) finishedParts(ctx context.Context, upload Staged) ([]types.CompletedPart, error) {
	var parts []types.CompletedPart
	lastSize := int64(PartUnit)
	pages := s3.NewListPartsPaginator(s.client, &s3.ListPartsInput{
		Bucket: &s.bucket, Key: s.objectKey(upload.Key), UploadId: &upload.ID,
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.fail("list the parts of", upload.Key, err)
		}
		for _, part := range page.Parts {
			parts = append(parts, types.CompletedPart{PartNumber: part.PartNumber, ETag: part.ETag, ChecksumCRC32: part.ChecksumCRC32})
			lastSize = aws.ToInt64(part.Size)
		}
	}
	if lastSize > 0 && lastSize%PartUnit == 0 || int(aws.ToInt32(parts[len(parts)-1].PartNumber)) != len(parts) {
		return nil, nil
	}
	return parts, nil
}

// ListStaged implements Store.
func (s *S3) ListStaged(ctx context.Context, matches func(string) bool) ([]Staged, error) {
	var uploads []Staged
	pages := s3.NewListMultipartUploadsPaginator(s.client, &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: &s.prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.fail("list the uploads in", "", err)
		}
		for _, listed := range page.Uploads {
			if key, _ := s.relative(listed.Key, ""); matches(key) {
				uploads = append(uploads, Staged{Key: key, ID: aws.ToString(listed.UploadId)})
			}
		}
	}
	return uploads, parallel.Each(ctx, len(uploads), SmallRequests, func(ctx context.Context, i int) error {
		parts, err := s.finishedParts(ctx, uploads[i])
		uploads[i].Finished = parts != nil
		return unlessNotFound(err)
	})
}

// Reveal implements Store.
func (s *S3) Reveal(ctx context.Context, uploads []Staged) error {
	return parallel.Each(ctx, len(uploads), SmallRequests, func(ctx context.Context, i int) error {
		for attempt := 1; ; attempt++ {
			err := s.completeUpload(ctx, uploads[i])
			if !errors.Is(err, errInvalidPart) || attempt == completeAttempts {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(time.Duration(attempt) * completeBackoff):
			}
		}
	})
}

// errInvalidPart is S3's InvalidPart. A late retry of UploadPart can replace a part after it was listed,
// so the SDK's retry of the same request would not do: the parts must be listed again.
var errInvalidPart = errors.New("InvalidPart: a part of the upload has changed since it was listed")

// The retries of errInvalidPart must stay well within the lease of a destination's owner.
const completeAttempts, completeBackoff = 3, 100 * time.Millisecond

func (s *S3) completeUpload(ctx context.Context, upload Staged) error {
	parts, err := s.finishedParts(ctx, upload)
	if err != nil {
		return err
	}
	if parts == nil {
		return s.fail("reveal", upload.Key, ErrNotFound)
	}
	_, err = s.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &s.bucket, Key: s.objectKey(upload.Key), UploadId: &upload.ID,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return s.fail("reveal", upload.Key, err)
}

// Discard implements Store.
func (s *S3) Discard(ctx context.Context, uploads []Staged) error {
	return parallel.Each(ctx, len(uploads), SmallRequests, func(ctx context.Context, i int) error {
		_, err := s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{
			Bucket: &s.bucket, Key: s.objectKey(uploads[i].Key), UploadId: &uploads[i].ID,
		})
		return unlessNotFound(s.fail("discard the upload of", uploads[i].Key, err))
	})
}

func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
