package search

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/cenkalti/backoff/v7"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/jsonscan"
)

const (
	requestTimeout = 2 * time.Minute
	// maxMetadata bounds the replies that hold no documents. A pattern's mappings are the largest.
	maxMetadata = 256 << 20
)

// Client talks to one cluster.
type Client struct {
	Target
	// Patience is how long a request is tried again, at growing intervals, while the cluster is busy or away.
	Patience  time.Duration
	http      *http.Client
	authorize authorizer
}

// Connect finds the credentials. It sends the cluster nothing.
func Connect(ctx context.Context, target Target, access Access, loadConfig func() (aws.Config, error)) (*Client, error) {
	credentials, err := access.credentials(ctx, loadConfig)
	if err != nil {
		return nil, err
	}
	// A SigV4 request carries the session token, and can be replayed.
	if access.SigV4 || credentials.Username+credentials.Password+credentials.APIKey != "" {
		if err := access.CheckEncryption(target.Cluster); err != nil {
			return nil, err
		}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Compressing a page costs the cluster more than fetching it.
	transport.DisableCompression, transport.MaxIdleConnsPerHost = true, 64
	if transport.TLSClientConfig, err = access.tlsConfig(&credentials); err != nil {
		return nil, err
	}
	c := &Client{Target: target, Patience: 4 * time.Minute, http: &http.Client{
		Transport: transport, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // credentials go to one place
	}}
	c.authorize, err = access.authorizer(&credentials, loadConfig)
	return c, err
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

type request struct {
	method, path string
	body         any
}

// object is a JSON object to send.
type object = map[string]any

// send makes one attempt. It reads the reply, of at most limit bytes, into a slice from package buffer.
func (c *Client) send(ctx context.Context, r request, reply *[]byte, limit int) (err error) {
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return backoff.Permanent(err)
		}
	}
	message, err := http.NewRequestWithContext(ctx, r.method, c.Cluster+r.path, bytes.NewReader(body))
	if err == nil {
		message.Header.Set("Content-Type", "application/json")
		err = c.authorize(message, body)
	}
	if err != nil {
		return backoff.Permanent(err)
	}
	response, err := c.http.Do(message)
	if failed := new(url.Error); errors.As(err, &failed) {
		return failed.Err
	}
	defer response.Body.Close()
	if response.ContentLength > int64(limit) {
		return errTooLarge
	}
	*reply = buffer.Grow((*reply)[:0], int(max(response.ContentLength, 0))+1)
	for err == nil && len(*reply) <= limit {
		var n int
		data := buffer.Grow(*reply, 1)
		n, err = response.Body.Read(data[len(data):cap(data)])
		*reply = data[:len(data)+n]
	}
	switch {
	case response.StatusCode != http.StatusOK:
		return newRefusal(response.StatusCode, *reply, message.Header.Get("Authorization"))
	case len(*reply) > limit:
		return errTooLarge
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("the reply was cut short: %w", err)
	}
	return nil
}

// retry repeats an attempt for as long as its error may pass.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	intervals := backoff.NewExponentialBackOff()
	intervals.InitialInterval, intervals.MaxInterval, intervals.Multiplier = c.Patience/2400, c.Patience/8, 2
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := attempt()
		if refused := new(refusal); errors.As(err, &refused) && !refused.mayPass() || errors.Is(err, jsonscan.ErrWide) {
			err = backoff.Permanent(err)
		} else if errors.As(err, new(*tls.CertificateVerificationError)) {
			err = backoff.Permanent(fmt.Errorf("%w; if a private authority signed it, give its certificate with --ca-cert", err))
		}
		return struct{}{}, err
	}, backoff.WithBackOff(intervals), backoff.WithMaxElapsedTime(c.Patience))
	return backoff.LastError(err)
}

// once makes one attempt at a request, and decodes its reply.
func (c *Client) once(ctx context.Context, r request, result any) error {
	var reply []byte
	defer func() { buffer.Put(reply) }()
	if err := c.send(ctx, r, &reply, maxMetadata); errors.Is(err, errTooLarge) && !errors.As(err, new(*refusal)) {
		return backoff.Permanent(err)
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(reply, result); err != nil {
		return fmt.Errorf("the reply is cut short, or is not a search engine's: %w", err)
	}
	return nil
}

func (c *Client) call(ctx context.Context, r request, result any) error {
	return c.retry(ctx, func() error { return c.once(ctx, r, result) })
}

func (c *Client) fail(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", doing, c.Target, err)
}
