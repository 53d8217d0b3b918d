package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambda/messages"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/lakededup/lakededup/shared/awsconfig"
	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
)

// Function is what a process keeps between invocations. Its methods are the handlers.
type Function struct {
	Settings
	Memory  job.Size
	Buckets Buckets
	Catalog *catalog.Catalog
	Log     *slog.Logger
}

// Buckets is the part of store.Buckets that the handlers use.
type Buckets interface {
	Opener(kmsKey string) store.Opener
	Regions() map[string]string
	Learn(regions map[string]string)
}

// Serve is a function's main.
func Serve[In, Out any](handler func(*Function, context.Context, In) (Out, error)) {
	config, memory := awsconfig.Lazy(), job.Size(lambdacontext.MemoryLimitInMB)<<20
	buckets := store.NewBuckets(config)
	buckets.PartSize = stage.NewResources(memory, 1).ForFunction().PartSize
	f := &Function{Memory: memory, Buckets: buckets, Catalog: catalog.New(config), Log: lambdacontext.NewLogger()}
	if err := json.Unmarshal([]byte(os.Getenv(SettingsVariable)), &f.Settings); err != nil {
		f.Log.Error("cannot read "+SettingsVariable, "cause", err.Error())
		os.Exit(1)
	}
	bucket, _ := store.SplitS3(f.Work)
	f.Buckets.Learn(map[string]string{bucket: os.Getenv("AWS_REGION")})
	debug.SetMemoryLimit(stage.HeapLimit(f.Memory))
	lambda.Start(func(ctx context.Context, in In) (out Out, err error) {
		started := time.Now()
		func() {
			defer parallel.Recover(&err)
			out, err = handler(f, ctx, in)
		}()
		// Two collections empty the buffer pools, so that the next task's buffers do not come on top.
		runtime.GC()
		runtime.GC()
		if err != nil {
			return out, f.fail(ctx, err)
		}
		f.Log.InfoContext(ctx, "done", "seconds", time.Since(started).Seconds())
		return out, nil
	})
}

// fail gives an error the name that Retry sees, which would otherwise be its Go type's.
func (f *Function) fail(ctx context.Context, err error) error {
	name, cause := f.Explain(err)
	log := f.Log
	if crash := new(parallel.PanicError); errors.As(err, &crash) {
		log = log.With("stack", string(crash.Stack))
	}
	log.ErrorContext(ctx, "failed", "error", name, "cause", cause)
	return messages.InvokeResponse_Error{Type: name, Message: cause}
}

// Explain returns an error's name, and its cause with what to do about it.
func (f *Function) Explain(err error) (name, cause string) {
	failed := new(store.Error)
	inWork := errors.As(err, &failed) && strings.HasPrefix(failed.URL, f.Work)
	switch cause = err.Error(); {
	case errors.Is(err, dest.ErrLost), errors.Is(err, catalog.ErrNewer):
		return Superseded, cause + ". This execution leaves that run's output as it is; start a new one if it is still needed."
	case errors.Is(err, catalog.ErrLakeFormation):
		return AccessDenied, cause + ". The stack's outputs name the functions' roles. Then redrive."
	case inWork && errors.Is(err, store.ErrDenied):
		return AccessDenied, cause + `. Check the work bucket's policy, and that "encryptionKey" names its key if it has one; then redrive.`
	case errors.Is(err, store.ErrDenied):
		return AccessDenied, cause + `. Check "read", "write" and "kmsKeys" in the stack's config, and the bucket's and key's policies; then redrive.`
	case inWork && errors.Is(err, store.ErrNotFound):
		return Internal, cause + ". An earlier task has not finished, or the intermediates have expired; start a new execution."
	case errors.Is(err, dest.ErrUnwritten):
		return Internal, cause + ". A lifecycle rule may have aborted its upload; start a new execution."
	case store.IsTransient(err), errors.Is(err, context.DeadlineExceeded),
		inWork && errors.Is(err, store.ErrChanged): // written again by a task that ran twice
		return Transient, cause
	case errors.As(err, new(*parallel.PanicError)):
		return Internal, cause
	}
	return BadInput, cause
}
