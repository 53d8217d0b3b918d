// Package awsconfig loads the settings that every AWS client shares, and reads their errors.
package awsconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

const (
	// Attempts is how often a request is tried, unless AWS_MAX_ATTEMPTS says otherwise.
	Attempts = 10
	// StallTimeout ends a request on which the server has gone silent, so that it can be retried.
	StallTimeout = time.Minute
)

// passing holds the errors that go away by themselves, though the SDK takes them for the caller's fault.
var passing = map[string]struct{}{
	"ConditionalRequestConflict": {}, "KMS.ThrottlingException": {}, "OperationAborted": {}, "OperationTimeoutException": {}, "ResourceNotReadyException": {},
}

// Connections returns how many may be open to one host. With those of two or three hosts and the
// files of a local store, that stays within the process's limit of open files.
func Connections() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only for an unknown resource
	return int(min(max(limit.Cur/4, 2), 2048))
}

// Lazy returns a function that loads the settings on its first call, so that local runs never do.
func Lazy() func() (aws.Config, error) {
	return sync.OnceValues(func() (aws.Config, error) {
		env, err := config.NewEnvConfig()
		if err != nil {
			return aws.Config{}, err
		}
		return config.LoadDefaultConfig(context.Background(),
			config.WithDefaultRegion("us-east-1"),
			config.WithLogger(logging.Nop{}),
			config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
				transport.MaxIdleConns, transport.MaxIdleConnsPerHost = min(Connections(), 256), 256
				transport.MaxConnsPerHost = Connections()
				transport.ResponseHeaderTimeout = StallTimeout
			})),
			config.WithRetryer(func() aws.Retryer {
				return retry.NewStandard(func(options *retry.StandardOptions) {
					options.MaxAttempts = cmp.Or(env.RetryMaxAttempts, Attempts)
					options.Retryables = append(options.Retryables, retry.RetryableErrorCode{Codes: passing})
					options.RateLimiter = ratelimit.None // a burst of 503s would empty the default budget
				})
			}))
	})
}

// Refusal is an answer of AWS that asking again would not change.
type Refusal struct{ Code, Message string }

func (r *Refusal) Error() string { return r.Code + ": " + r.Message }

// Cause cuts the SDK's error down to AWS's own words, if it has any.
func Cause(err error) error {
	var api smithy.APIError
	if !errors.As(err, &api) {
		return err
	}
	refusal := &Refusal{api.ErrorCode(), api.ErrorMessage()}
	if gaveUp := new(retry.MaxAttemptsError); errors.As(err, &gaveUp) {
		return fmt.Errorf("%s (tried %d times)", refusal.Error(), gaveUp.Attempt)
	} else if api.ErrorFault() == smithy.FaultServer {
		return errors.New(refusal.Error())
	}
	return refusal
}
