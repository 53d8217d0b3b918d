package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/lakededup/lakededup/shared/awsconfig"
)

// Buckets reaches each bucket in its own region.
type Buckets struct {
	// PartSize is a multiple of PartUnit. Larger parts cost less, and take more memory.
	PartSize int64

	config  func() (aws.Config, error)
	mutex   sync.Mutex
	regions map[string]string     // by bucket
	clients map[string]*s3.Client // by region
	// rejectsACL holds an *atomic.Bool by bucket.
	rejectsACL sync.Map
}

// NewBuckets returns Buckets that calls config when it first needs a client.
func NewBuckets(config func() (aws.Config, error)) *Buckets {
	return &Buckets{PartSize: PartUnit, config: config, regions: map[string]string{}, clients: map[string]*s3.Client{}}
}

// Opener opens folders and s3:// prefixes. Every S3 write carries kmsKey, if it is set.
func (b *Buckets) Opener(kmsKey string) Opener {
	return func(ctx context.Context, location string) (Store, error) {
		if !IsS3(location) {
			return openLocal(location)
		}
		bucket, prefix := SplitS3(location)
		if err := CheckBucket(bucket); err != nil {
			return nil, err
		}
		client, err := b.forBucket(ctx, bucket)
		if err != nil {
			return nil, &Error{"open", location, err}
		}
		rejectsACL, _ := b.rejectsACL.LoadOrStore(bucket, new(atomic.Bool))
		return &S3{client: client, bucket: bucket, prefix: asFolder(prefix), kmsKey: kmsKey, partSize: int(b.PartSize), rejectsACL: rejectsACL.(*atomic.Bool)}, nil
	}
}

// CheckBucket rejects a directory bucket or an access point of one, by the suffixes that S3 reserves for them.
// They list only whole directories, and in no order.
func CheckBucket(bucket string) error {
	if strings.HasSuffix(bucket, "--x-s3") || strings.HasSuffix(bucket, "--xa-s3") {
		return fmt.Errorf("bucket %s is a directory bucket (S3 Express One Zone), which lakededup does not support: use a general purpose bucket", bucket)
	}
	return nil
}

// SplitS3 returns the bucket and the key of an s3:// location.
func SplitS3(location string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	return bucket, key
}

// Regions returns the region of each bucket so far.
func (b *Buckets) Regions() map[string]string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return maps.Clone(b.regions)
}

// Learn takes regions that another process found, which saves a request and the right to make it.
func (b *Buckets) Learn(regions map[string]string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	maps.Copy(b.regions, regions)
}

func (b *Buckets) forBucket(ctx context.Context, bucket string) (*s3.Client, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	config, err := b.config()
	if err != nil {
		return nil, err
	}
	if b.regions[bucket] == "" {
		// HeadBucket names the bucket's region even when it is denied, as it is to a role that may list only a prefix.
		_, err := b.inRegion(config, config.Region).HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
		region := config.Region
		if refusal := new(awshttp.ResponseError); errors.As(err, &refusal) && refusal.HTTPStatusCode() >= 300 && refusal.HTTPStatusCode() < 500 {
			if named := refusal.Response.Header.Get("X-Amz-Bucket-Region"); named != "" {
				region = named
			}
		} else if err != nil {
			return nil, s3Cause(err)
		}
		b.regions[bucket] = region
	}
	return b.inRegion(config, b.regions[bucket]), nil
}

func (b *Buckets) inRegion(config aws.Config, region string) *s3.Client {
	if b.clients[region] == nil {
		b.clients[region] = s3.NewFromConfig(config, func(options *s3.Options) {
			options.Region = region
			options.UsePathStyle = options.BaseEndpoint != nil
		})
	}
	return b.clients[region]
}

// s3Actions are the permissions that the SDK's operations need. S3 names them only within an account.
var s3Actions = map[string]string{
	"ListObjectsV2": "s3:ListBucket", "HeadObject": "s3:GetObject", "GetObject": "s3:GetObject",
	"PutObject": "s3:PutObject", "CreateMultipartUpload": "s3:PutObject", "UploadPart": "s3:PutObject", "CompleteMultipartUpload": "s3:PutObject",
	"DeleteObjects": "s3:DeleteObject", "AbortMultipartUpload": "s3:AbortMultipartUpload",
	"ListMultipartUploads": "s3:ListBucketMultipartUploads", "ListParts": "s3:ListMultipartUploadParts",
}

// s3Cause cuts the SDK's error down to what a person can act on.
func s3Cause(err error) error {
	var api smithy.APIError
	var operation *smithy.OperationError
	if !errors.As(err, &api) || !errors.As(err, &operation) {
		return err
	}
	switch api.ErrorCode() {
	case "NoSuchKey", "NotFound", "NoSuchUpload":
		return ErrNotFound
	case "PreconditionFailed", "ConditionalRequestConflict":
		return ErrChanged
	case "AccessDenied", "Forbidden":
		return denied(operation.OperationName, api.ErrorMessage())
	case "InvalidPart":
		return errInvalidPart
	case "InvalidObjectState":
		return &awsconfig.Refusal{Code: api.ErrorCode(), Message: "it is archived (Glacier): restore it, or leave it out with --exclude"}
	}
	return awsconfig.Cause(err)
}

func denied(operation, message string) error {
	return fmt.Errorf("%w for %s: %s", ErrDenied, s3Actions[operation], message)
}
