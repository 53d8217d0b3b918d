package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/semaphore"

	"github.com/lakededup/lakededup/shared/awsconfig"
)

// S3 is a prefix in a bucket.
type S3 struct {
	client   *s3.Client
	bucket   string
	prefix   string // "" or ending in "/", so that customer does not match customer_old
	kmsKey   string
	partSize int
	// rejectsACL is shared by the stores of a bucket.
	rejectsACL *atomic.Bool
}

// URL implements Store.
func (s *S3) URL(key string) string { return s3Scheme + s.bucket + "/" + s.prefix + key }

func (s *S3) fail(op, key string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{op, s.URL(key), s3Cause(err)}
}

func (s *S3) objectKey(key string) *string { return aws.String(s.prefix + key) }

// relative turns a listed key into one of this store. Listings are asked to escape their keys,
// because XML cannot carry every character.
func (s *S3) relative(listed *string, encoding types.EncodingType) (key string, err error) {
	key = aws.ToString(listed)
	if encoding == types.EncodingTypeUrl {
		key, err = url.QueryUnescape(key)
	}
	return strings.TrimPrefix(key, s.prefix), err
}

// List implements Store.
func (s *S3) List(ctx context.Context, folder string, visit func(Object) error) error {
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{
		Bucket: &s.bucket, Prefix: s.objectKey(folder), EncodingType: types.EncodingTypeUrl,
		OptionalObjectAttributes: []types.OptionalObjectAttributes{types.OptionalObjectAttributesRestoreStatus},
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if errors.Is(s3Cause(err), ErrDenied) && s.isRequesterPays(ctx, folder) {
			return fmt.Errorf("bucket %s is a Requester Pays bucket, which lakededup does not support: use credentials of the account that owns it, or another bucket", s.bucket)
		}
		if err != nil {
			return s.fail("list", folder, err)
		}
		for _, listed := range page.Contents {
			key, err := s.relative(listed.Key, page.EncodingType)
			if err != nil {
				return s.fail("list", folder, err)
			}
			object := Object{Key: key, Size: aws.ToInt64(listed.Size), Version: aws.ToString(listed.ETag), Modified: aws.ToTime(listed.LastModified).Unix()}
			object.IsArchived = listed.StorageClass == types.ObjectStorageClassGlacier || listed.StorageClass == types.ObjectStorageClassDeepArchive
			object.IsRestored = listed.RestoreStatus != nil && !aws.ToBool(listed.RestoreStatus.IsRestoreInProgress)
			if err := visitFlat(visit, object); err != nil {
				return err
			}
		}
	}
	return nil
}

// isRequesterPays repeats a listing that was denied, accepting the charge for that one request. S3's denial itself gives no reason.
func (s *S3) isRequesterPays(ctx context.Context, directory string) bool {
	page, err := s.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
		Bucket: &s.bucket, Prefix: s.objectKey(directory), MaxKeys: aws.Int32(1), RequestPayer: types.RequestPayerRequester,
	})
	return err == nil && page.RequestCharged == types.RequestChargedRequester
}

// Stat implements Store.
func (s *S3) Stat(ctx context.Context, key string) (Object, error) {
	head, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: s.objectKey(key)})
	if errors.Is(s3Cause(err), ErrDenied) && s.isAbsent(ctx, key) {
		err = ErrNotFound
	}
	if err != nil {
		return Object{}, s.fail("read", key, err)
	}
	return Object{Key: key, Size: aws.ToInt64(head.ContentLength), Version: aws.ToString(head.ETag)}, nil
}

// isAbsent asks the listing, because S3 may answer 403 for a missing key to one who can list only a prefix.
func (s *S3) isAbsent(ctx context.Context, key string) bool {
	page, err := s.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: s.objectKey(key), MaxKeys: aws.Int32(1)})
	return err == nil && (len(page.Contents) == 0 || aws.ToString(page.Contents[0].Key) != s.prefix+key)
}

// Open implements Store.
func (s *S3) Open(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	if length == 0 || !streams.TryAcquire(1) {
		return section{io.NewSectionReader(s3Ranges{ctx, s, object}, offset, length)}, nil
	}
	body := &s3Body{ctx: ctx, store: s, object: object, offset: offset, end: offset + length}
	if err := body.request(); err != nil {
		streams.Release(1)
		return nil, err
	}
	return s3Stream{body, sync.OnceFunc(func() { streams.Release(1) })}, nil
}

// streams counts the bodies that keep a connection between reads. A key of many columns reads them
// side by side, and would wait for ever if they could take every connection.
var streams = semaphore.NewWeighted(int64(awsconfig.Connections() / 2))

type s3Stream struct {
	*s3Body
	release func()
}

func (s s3Stream) Close() error {
	defer s.release()
	return s.s3Body.Close()
}

// s3Ranges makes a request for each read.
type s3Ranges struct {
	ctx    context.Context
	store  *S3
	object Object
}

func (r s3Ranges) ReadAt(p []byte, offset int64) (int, error) {
	body := &s3Body{ctx: r.ctx, store: r.store, object: r.object, offset: offset, end: offset + int64(len(p))}
	defer body.Close()
	return io.ReadFull(body, p)
}

// s3Body asks again for the rest of a body that breaks off or stalls, which the SDK does not.
type s3Body struct {
	ctx         context.Context
	store       *S3
	object      Object
	offset, end int64
	response    io.ReadCloser
	cancel      context.CancelFunc
}

func (b *s3Body) request() error {
	input := &s3.GetObjectInput{
		Bucket: &b.store.bucket,
		Key:    b.store.objectKey(b.object.Key),
		Range:  aws.String(fmt.Sprintf("bytes=%d-%d", b.offset, b.end-1)),
	}
	if b.object.Version != "" {
		input.IfMatch = &b.object.Version
	}
	ctx, cancel := context.WithCancel(b.ctx)
	output, err := b.store.client.GetObject(ctx, input)
	if err != nil {
		cancel()
		if cause := s3Cause(err); errors.Is(cause, ErrNotFound) || errors.Is(cause, ErrDenied) && b.store.isAbsent(b.ctx, b.object.Key) {
			err = gone(b.object)
		}
		return b.store.fail("read", b.object.Key, err)
	}
	b.response, b.cancel = output.Body, cancel
	b.object.Version = aws.ToString(output.ETag)
	return nil
}

func (b *s3Body) Read(p []byte) (int, error) {
	if b.offset == b.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), b.end-b.offset)]
	for attempt := 1; ; attempt++ {
		if b.response == nil {
			if err := b.request(); err != nil {
				return 0, err
			}
		}
		stalled := time.AfterFunc(awsconfig.StallTimeout, b.cancel)
		n, err := b.response.Read(p)
		stalled.Stop()
		if b.offset += int64(n); err != nil {
			_ = b.Close()
		}
		if n > 0 || err == nil {
			return n, nil
		}
		if attempt == awsconfig.Attempts || b.ctx.Err() != nil {
			return 0, b.store.fail("read", b.object.Key, err)
		}
	}
}

func (b *s3Body) Close() error {
	if b.response != nil {
		_ = b.response.Close()
		b.cancel()
		b.response = nil
	}
	return nil
}

// Put implements Store.
func (s *S3) Put(ctx context.Context, key, ifVersion string, parts ...[]byte) (string, error) {
	input := &s3.PutObjectInput{Bucket: &s.bucket, Key: s.objectKey(key)}
	input.ServerSideEncryption, input.SSEKMSKeyId = s.encryption()
	if ifVersion == Absent {
		input.IfNoneMatch = aws.String("*")
	} else if ifVersion != Any {
		input.IfMatch = &ifVersion
	}
	output, err := createWithACL(s, func(acl types.ObjectCannedACL) (*s3.PutObjectOutput, error) {
		body, takeBack := lend(parts)
		defer takeBack()
		input.ACL = acl
		input.Body = body
		return s.client.PutObject(ctx, input)
	})
	if err != nil {
		if errors.Is(s3Cause(err), ErrNotFound) {
			err = ErrChanged
		}
		return "", s.wrapCreateError(key, err)
	}
	return aws.ToString(output.ETag), nil
}

// Delete implements Store.
func (s *S3) Delete(ctx context.Context, keys []string) error {
	for batch := range slices.Chunk(keys, 1000) {
		objects := make([]types.ObjectIdentifier, len(batch))
		for i, key := range batch {
			objects[i].Key = s.objectKey(key)
		}
		output, err := s.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{
			Bucket: &s.bucket, Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)},
		})
		if err != nil {
			return s.fail("delete", batch[0], err)
		}
		// The request succeeds even when its keys fail.
		if len(output.Errors) > 0 {
			failed := output.Errors[0]
			cause := fmt.Errorf("%s: %s", aws.ToString(failed.Code), aws.ToString(failed.Message))
			if aws.ToString(failed.Code) == "AccessDenied" {
				cause = denied("DeleteObjects", aws.ToString(failed.Message))
			}
			return s.fail("delete", strings.TrimPrefix(aws.ToString(failed.Key), s.prefix), cause)
		}
	}
	return nil
}

// Lock implements Store.
func (s *S3) Lock(context.Context, string) (func(), error) { return nil, nil }
