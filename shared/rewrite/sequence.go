package rewrite

import (
	"context"
	"io"
	"sync"

	"github.com/lakededup/lakededup/shared/buffer"
)

// sequence lets many goroutines write consecutive sections of one stream. The first unfinished
// section writes straight through. Later ones are held in memory, and wait once that is full.
type sequence struct {
	out io.Writer
	// These belong to the section whose turn it is.
	offset int64
	outErr error

	mutex       sync.Mutex
	turned      *sync.Cond
	queue       []*section
	held, limit int64
	err         error
}

type section struct {
	sequence *sequence
	pages    [][]byte
	// then runs in turn, after the pages. It is set once the section is finished.
	then func() error
}

func newSequence(ctx context.Context, out io.Writer, limit int64) (_ *sequence, stop func() bool) {
	s := &sequence{out: out, limit: limit}
	s.turned = sync.NewCond(&s.mutex)
	return s, context.AfterFunc(ctx, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.err = context.Cause(ctx)
		s.turned.Broadcast()
	})
}

func (s *sequence) add() *section {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.queue = append(s.queue, &section{sequence: s})
	return s.queue[len(s.queue)-1]
}

// emit is for the section whose turn it is. Once it has failed, it always does.
func (s *sequence) emit(p []byte) error {
	if s.outErr == nil {
		_, s.outErr = s.out.Write(p)
		s.offset += int64(len(p))
	}
	return s.outErr
}

// await returns when it is the section's turn or, failing that, n more bytes may be held.
func (c *section) await(n int64) (isTurn bool, err error) {
	s := c.sequence
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.err == nil && s.queue[0] != c {
		if s.held+n <= s.limit {
			s.held += n
			return false, nil
		}
		s.turned.Wait()
	}
	return true, s.err
}

// awaitTurn returns when every earlier section is written.
func (c *section) awaitTurn() error {
	_, err := c.await(c.sequence.limit + 1)
	return err
}

func (c *section) Write(p []byte) (int, error) {
	isTurn, err := c.await(int64(len(p)))
	if !isTurn {
		c.pages = append(c.pages, buffer.Append(nil, p))
		return len(p), nil
	}
	if err == nil {
		err = c.drain()
	}
	if err == nil {
		err = c.sequence.emit(p)
	}
	return len(p), err
}

func (c *section) drain() error {
	s := c.sequence
	for ; len(c.pages) > 0; c.pages = c.pages[1:] {
		if err := s.emit(c.pages[0]); err != nil {
			return err
		}
		s.mutex.Lock()
		s.held -= int64(len(c.pages[0]))
		s.turned.Broadcast()
		s.mutex.Unlock()
		buffer.Put(c.pages[0])
		c.pages[0] = nil
	}
	return nil
}

// finish never waits. If it is the section's turn, it also writes the finished ones behind it.
func (c *section) finish(then func() error) error {
	s := c.sequence
	s.mutex.Lock()
	c.then = then
	mine := s.queue[0] == c
	s.mutex.Unlock()
	for mine {
		if err := c.drain(); err != nil {
			return err
		}
		if err := c.then(); err != nil {
			return err
		}
		s.mutex.Lock()
		s.queue = s.queue[1:]
		if mine = len(s.queue) > 0 && s.queue[0].then != nil; mine {
			c = s.queue[0]
		}
		s.turned.Broadcast()
		s.mutex.Unlock()
	}
	return nil
}
