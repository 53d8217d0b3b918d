package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
)

// S3ManagedKey, given as the KMS key, requests encryption with S3's own keys (SSE-S3). It is never a
// fallback, since it overrides a bucket's default KMS key.
const S3ManagedKey = string(types.ServerSideEncryptionAes256)

func (s *S3) encryption() (types.ServerSideEncryption, *string) {
	switch s.kmsKey {
	case "":
		return "", nil
	case S3ManagedKey:
		return types.ServerSideEncryptionAes256, nil
	}
	return types.ServerSideEncryptionAwsKms, &s.kmsKey
}

// aclErrorCodes are the responses to an ACL from a policy without s3:PutObjectAcl, and from servers without ACLs.
var aclErrorCodes = []string{"AccessDenied", "AccessControlListNotSupported", "NotImplemented", "InvalidArgument"}

func mayRejectACL(err error) bool {
	response, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(aclErrorCodes, response.ErrorCode())
}

// createWithACL calls create with the ACL bucket-owner-full-control. Without it, the owner of a bucket that has ACLs
// enabled cannot read another account's objects. A bucket that accepts the write only without the ACL is not sent it again.
func createWithACL[Output any](s *S3, create func(types.ObjectCannedACL) (*Output, error)) (*Output, error) {
	if s.rejectsACL.Load() {
		return create("")
	}
	output, err := create(types.ObjectCannedACLBucketOwnerFullControl)
	if !mayRejectACL(err) {
		return output, err
	}
	output, err = create("")
	if err == nil {
		s.rejectsACL.Store(true)
	}
	return output, err
}

// wrapCreateError adds a hint to a denial, since S3 does not say which condition of a policy a write has failed.
func (s *S3) wrapCreateError(key string, err error) error {
	cause := s3Cause(err)
	if errors.Is(cause, ErrDenied) && s.kmsKey == "" {
		cause = fmt.Errorf("%w (if a policy requires an encryption header, set --kms-key to the key's ARN, or to %s)", cause, S3ManagedKey)
	}
	return &Error{"write", s.URL(key), cause}
}
