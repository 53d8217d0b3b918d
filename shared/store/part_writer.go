package store

import (
	"context"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parallel"
)

// partSink is where an upload's parts go. They are numbered from 0.
type partSink interface {
	// newPart returns room for a part after the first, which grows in package buffer so that a small file takes little.
	newPart() ([]byte, error)
	// send owns the part from then on.
	send(ctx context.Context, number int, part []byte) error
}

// partWriter cuts an upload into parts of one size, and sends them while the next fills.
type partWriter struct {
	sink       partSink
	partSize   int
	sendingCtx context.Context
	cancel     context.CancelFunc
	sending    parallel.Group
	part       []byte
	sent       int
}

func newPartWriter(ctx context.Context, sink partSink, partSize, inFlight int) *partWriter {
	w := &partWriter{sink: sink, partSize: partSize}
	ctx, w.cancel = context.WithCancel(ctx)
	w.sending, w.sendingCtx = parallel.NewGroup(ctx)
	w.sending.SetLimit(inFlight)
	return w
}

func (w *partWriter) Write(p []byte) (_ int, err error) {
	for rest := p; len(rest) > 0; {
		if w.sendingCtx.Err() != nil {
			return 0, context.Cause(w.sendingCtx)
		}
		n := min(len(rest), w.partSize-len(w.part))
		if w.sent == 0 {
			w.part = buffer.Grow(w.part, n)
		} else if w.part == nil {
			if w.part, err = w.sink.newPart(); err != nil {
				return 0, err
			}
		}
		if w.part, rest = append(w.part, rest[:n]...), rest[n:]; len(w.part) == w.partSize {
			number, full := w.take()
			w.sending.Go(func() error { return w.sink.send(w.sendingCtx, number, full) })
		}
	}
	return len(p), nil
}

func (w *partWriter) take() (number int, part []byte) {
	number, part = w.sent, w.part
	w.sent, w.part = w.sent+1, nil
	return number, part
}

// sendRest sends what is left, which may be nothing, once the full parts have arrived.
func (w *partWriter) sendRest(ctx context.Context) error {
	if err := w.sending.Wait(); err != nil {
		return err
	}
	number, rest := w.take()
	return w.sink.send(ctx, number, rest)
}

func (w *partWriter) Close() {
	w.cancel()
	_ = w.sending.Wait()
}
