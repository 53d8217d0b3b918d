package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// plainInterval is how often a long stage adds a line to a log.
const plainInterval = 10 * time.Second

// progress shows the stages on stderr: as bars on a terminal, and else as lines.
type progress struct {
	bars *mpb.Progress
	bar  *mpb.Bar
}

func newProgress() *progress {
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		return &progress{bars: mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(32))}
	}
	return &progress{}
}

func (p *progress) begin(stage string, total int64, unit string) (advance func(int64)) {
	size := ""
	if unit != "" {
		size = " " + humanize.Comma(total) + " " + unit
	}
	if p.bars == nil {
		fmt.Fprintf(os.Stderr, "%s%s\n", stage, size)
		return plainAdvance(stage, total)
	}
	p.endBar(true)
	// One more than the total, so that the bar stays live until its stage has really ended.
	p.bar = p.bars.AddBar(total+1,
		// The terminal's echo of Ctrl-C moves the cursor, and redrawing moves it only up.
		mpb.PrependDecorators(decor.Name(fmt.Sprintf("\r%-10s", stage))),
		mpb.AppendDecorators(decor.Percentage(decor.WC{W: 5}), decor.Elapsed(decor.ET_STYLE_GO, decor.WC{W: 7}), decor.Name(" "+size)))
	return p.bar.IncrInt64
}

func plainAdvance(stage string, total int64) func(int64) {
	var done, lines atomic.Int64
	started := time.Now()
	return func(n int64) {
		now, due := done.Add(n), int64(time.Since(started)/plainInterval)
		if due > lines.Load() && lines.Swap(due) < due {
			fmt.Fprintf(os.Stderr, "%s %d%%\n", stage, 100*now/max(total, 1))
		}
	}
}

func (p *progress) endBar(completed bool) {
	if p.bar != nil && completed {
		p.bar.IncrInt64(1 << 62)
	} else if p.bar != nil {
		p.bar.Abort(false)
	}
	p.bar = nil
}

// end leaves the terminal ready for other output.
func (p *progress) end(completed bool) {
	if p.endBar(completed); p.bars != nil {
		p.bars.Wait()
		p.bars = nil
	}
}
