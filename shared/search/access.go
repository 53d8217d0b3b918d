package search

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/lakededup/lakededup/shared/awsconfig"
)

// The environment variables that hold credentials.
const (
	UsernameVariable = "LAKEDEDUP_SEARCH_USERNAME"
	PasswordVariable = "LAKEDEDUP_SEARCH_PASSWORD"
	APIKeyVariable   = "LAKEDEDUP_SEARCH_API_KEY"
)

// Access says how to get into a cluster. It holds no credentials, only where they are.
type Access struct {
	// Secret is the name or ARN of a secret to use instead of the environment.
	Secret string `json:"secret,omitempty"`
	// SigV4 signs requests with the AWS credentials of the process.
	SigV4 bool `json:"sigv4,omitempty"`
	// CACert is PEM of the authorities to trust instead of the system's.
	CACert []byte `json:"-"`
	// AllowHTTP permits credentials on an http:// URL whose host is not loopback.
	AllowHTTP bool `json:"allowHttp,omitempty"`
}

// CheckEncryption returns an error if credentials for the URL cluster would cross a network in plain text, unless AllowHTTP is set.
func (a *Access) CheckEncryption(cluster string) error {
	parsed, err := url.Parse(cluster)
	if err != nil {
		return errors.New("the cluster's URL is not valid") // the parser's error could quote a password
	}
	// These are the hosts for which net/http also bypasses HTTP_PROXY.
	isLoopback := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
	if parsed.Scheme == "https" || isLoopback || a.AllowHTTP {
		return nil
	}
	return fmt.Errorf(`the credentials for %s would be sent unencrypted: use an https:// URL or, on a trusted network, `+
		`give --allow-http (for the workflow, set "allowHttp": true on the cluster in the stack's config)`, cluster)
}

// credentials is what a secret holds.
type credentials struct {
	Username, Password, APIKey, CACert string
}

func (a *Access) credentials(ctx context.Context, loadConfig func() (aws.Config, error)) (c credentials, err error) {
	if a.Secret == "" {
		return credentials{Username: os.Getenv(UsernameVariable), Password: os.Getenv(PasswordVariable), APIKey: os.Getenv(APIKeyVariable)}, nil
	}
	config, err := loadConfig()
	if err != nil {
		return c, err
	}
	if parsed, err := arn.Parse(a.Secret); err == nil {
		config.Region = parsed.Region
	}
	secret, err := secretsmanager.NewFromConfig(config).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &a.Secret})
	if err != nil {
		return c, fmt.Errorf("read secret %s: %w", a.Secret, awsconfig.Cause(err))
	}
	// The decoder's error could quote the secret.
	if json.Unmarshal([]byte(aws.ToString(secret.SecretString)), &c) != nil || c == (credentials{}) {
		return c, fmt.Errorf(`secret %s must be a JSON object with "username" and "password", or "apiKey", or "caCert"`, a.Secret)
	}
	return c, nil
}

func (a *Access) tlsConfig(c *credentials) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if pem := string(a.CACert) + "\n" + c.CACert; a.CACert != nil || c.CACert != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, errors.New("the CA certificate is not in PEM, which starts with -----BEGIN CERTIFICATE-----")
		}
	}
	return config, nil
}

// An authorizer adds credentials to a request.
type authorizer func(request *http.Request, body []byte) error

var amazonHost = regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:es\.amazonaws\.com(?:\.cn)?|on\.aws)$`)

func (a *Access) authorizer(c *credentials, loadConfig func() (aws.Config, error)) (authorizer, error) {
	switch isBasic := c.Username+c.Password != ""; {
	case isBasic && c.APIKey != "", a.SigV4 && (isBasic || c.APIKey != ""):
		return nil, errors.New("there is more than one kind of credentials: use only a username and password, an API key, or SigV4")
	case isBasic && (c.Username == "" || c.Password == ""):
		return nil, errors.New("the credentials have only one of a username and a password")
	case !a.SigV4:
		return func(request *http.Request, _ []byte) error {
			if isBasic {
				request.SetBasicAuth(c.Username, c.Password)
			} else if c.APIKey != "" {
				request.Header.Set("Authorization", "ApiKey "+c.APIKey)
			}
			return nil
		}, nil
	}
	config, err := loadConfig()
	signer := v4.NewSigner()
	return func(request *http.Request, body []byte) error {
		keys, err := config.Credentials.Retrieve(request.Context())
		if err != nil {
			return fmt.Errorf("find AWS credentials for SigV4: %w", err)
		}
		region, digest := config.Region, sha256.Sum256(body)
		if match := amazonHost.FindStringSubmatch(request.URL.Hostname()); match != nil {
			region = match[1]
		}
		return signer.SignHTTP(request.Context(), keys, request, hex.EncodeToString(digest[:]), "es", region, time.Now())
	}, err
}
