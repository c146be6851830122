// Package s3 keeps a state under a prefix of an S3 bucket. The server must support conditional writes.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/sync/errgroup"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/fault"
	"github.com/starprov/starprov/runtime/state/internal/remote"
)

const (
	headObject       = "head"
	segmentFolder    = "segments/"
	parallelRequests = 8
	example          = "for example s3://bucket/prod?region=eu-west-1"
)

type backend struct {
	bucket, prefix            string
	endpoint, region, profile string
	pathStyle                 *bool
	timing                    remote.Timing

	// A bucket's policy may demand these of each write.
	acl        types.ObjectCannedACL
	encryption types.ServerSideEncryption
	kmsKey     *string

	mu     sync.Mutex
	client *s3.Client
	http   *http.Client
}

// NewBackend returns the state at a URL such as s3://bucket/prod?region=eu-west-1, for [state.New].
// It does not connect yet. Credentials, and whichever of the parameters endpoint, region and profile
// the URL leaves out, come from where the AWS command line finds them.
func NewBackend(location string) (state.Backend, error) {
	address, query, timing, err := remote.ParseURL(location)
	if err != nil {
		return nil, err
	}
	b := &backend{bucket: address.Host, prefix: strings.Trim(address.Path, "/") + "/", timing: timing}
	switch {
	case address.User != nil:
		return nil, hint.With(errors.New("an s3:// URL takes no credentials"), "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use a profile")
	case address.Port() != "":
		return nil, hint.With(errors.New("an s3:// URL starts with the bucket, not the server"), "for example s3://bucket/prod?endpoint=https://server:9000")
	case b.bucket == "" || b.prefix == "/":
		return nil, hint.With(errors.New("an s3:// URL needs a bucket and a path"), example)
	}
	for name := range query {
		if err := b.set(name, query.Get(name)); err != nil {
			return nil, err
		}
	}
	if b.kmsKey != nil {
		b.encryption = cmp.Or(b.encryption, types.ServerSideEncryptionAwsKms)
		if b.encryption == types.ServerSideEncryptionAes256 {
			return nil, hint.With(errors.New("kms_key_id in the state's URL does not go with sse=AES256"), "leave sse out")
		}
	}
	return b, nil
}

func (b *backend) set(name, value string) error {
	switch name {
	case "region":
		b.region = value
	case "profile":
		b.profile = value
	case "endpoint":
		server, err := url.Parse(value)
		if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Host == "" || server.User != nil {
			return hint.With(errors.New("endpoint in the state's URL must be an http or https URL without credentials"), "for example endpoint=https://server:9000")
		}
		b.endpoint = value
	case "path_style":
		style, err := strconv.ParseBool(value)
		if err != nil {
			return errors.New("path_style in the state's URL must be true or false")
		}
		b.pathStyle = &style
	case "sse":
		if !slices.Contains([]string{"AES256", "aws:kms", "aws:kms:dsse"}, value) {
			return errors.New("sse in the state's URL must be AES256, aws:kms or aws:kms:dsse")
		}
		b.encryption = types.ServerSideEncryption(value)
	case "kms_key_id":
		if value == "" {
			return hint.With(errors.New("kms_key_id in the state's URL is empty"), "give the key's ARN, or sse=aws:kms for the key that AWS manages")
		}
		b.kmsKey = &value
	case "acl":
		if !slices.Contains([]string{"private", "bucket-owner-read", "bucket-owner-full-control"}, value) {
			return errors.New("acl in the state's URL must be private, bucket-owner-read or bucket-owner-full-control")
		}
		b.acl = types.ObjectCannedACL(value)
	default:
		return hint.With(fmt.Errorf("the state's URL has an unknown parameter %q", name),
			"there are endpoint, region, profile, path_style, sse, kms_key_id, acl, lease and timeout")
	}
	return nil
}

func (b *backend) Location() string {
	return "s3://" + b.bucket + "/" + strings.TrimSuffix(b.prefix, "/")
}

func (b *backend) subject() string { return "state " + b.Location() }

func (b *backend) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.http != nil {
		b.http.CloseIdleConnections()
	}
	return nil
}

func (b *backend) connect(ctx context.Context) (*s3.Client, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client != nil {
		return b.client, nil
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(b.region), config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(b.profile), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, err
	}
	b.client = s3.NewFromConfig(settings, b.configure)
	return b.client, nil
}

func (b *backend) configure(options *s3.Options) {
	if b.endpoint != "" {
		options.BaseEndpoint = &b.endpoint
	}
	options.UsePathStyle = options.BaseEndpoint != nil
	if b.pathStyle != nil {
		options.UsePathStyle = *b.pathStyle
	}
	// Everything stored has a checksum already, and not every server knows the SDK's.
	options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	options.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	// The SDK's own client gives no way to close its connections.
	if own, ok := options.HTTPClient.(*awshttp.BuildableClient); ok {
		b.http = &http.Client{Transport: own.GetTransport(), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		options.HTTPClient = b.http
	}
}

func (b *backend) Head(ctx context.Context) ([]byte, error) {
	stored, err := b.readHead(ctx)
	if err == nil && stored.etag == "" {
		stored, err = b.checkNew(ctx)
	}
	return stored.head, b.explain("read", err)
}

// checkNew tells a state that was never written from one that has lost its head.
func (b *backend) checkNew(ctx context.Context) (storedHead, error) {
	orphans, err := b.listSegments(ctx)
	if err != nil || len(orphans) == 0 {
		return storedHead{}, err
	}
	// The head is written before any segment, so look again before calling it lost.
	stored, err := b.readHead(ctx)
	if err == nil && stored.etag == "" {
		return stored, fault.Damaged(b.subject(), "the object "+b.prefix+headObject+" is missing")
	}
	return stored, err
}

func (b *backend) Segments(ctx context.Context, names []string) ([][]byte, error) {
	contents := make([][]byte, len(names))
	return contents, b.explain("read", inParallel(ctx, names, func(ctx context.Context, i int) error {
		found, err := b.get(ctx, segmentFolder+names[i])
		contents[i] = found.data
		return err
	}))
}

func inParallel(ctx context.Context, names []string, request func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i := range names {
		group.Go(func() error { return request(ctx, i) })
	}
	return group.Wait()
}

func errorCode(err error) string {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure.ErrorCode()
	}
	return ""
}

var hints = map[string]string{
	"NoSuchBucket":                 "create the bucket first",
	"AccessDenied":                 "the credentials need s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket;\nthe bucket's policy may also demand sse, kms_key_id or acl in the state's URL",
	"InvalidAccessKeyId":           "check AWS_ACCESS_KEY_ID, or the profile",
	"SignatureDoesNotMatch":        "check AWS_SECRET_ACCESS_KEY, or the profile",
	"PermanentRedirect":            "name the bucket's region, " + example,
	"AuthorizationHeaderMalformed": "name the bucket's region, " + example,
	"NotImplemented":               "the server must support conditional writes (If-Match and If-None-Match)",
}

// explain words err, which came of trying to "read", "lock" or "write".
func (b *backend) explain(verb string, err error) error {
	_, locked := errors.AsType[*state.LockedError](err)
	if err == nil || locked || errors.Is(err, state.ErrDamaged) || errors.Is(err, state.ErrNewerFormat) || errors.Is(err, state.ErrLockLost) {
		return err
	}
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		err = fmt.Errorf("cannot %s %s: %s: %s", verb, b.subject(), failure.ErrorCode(), failure.ErrorMessage())
		if advice := hints[failure.ErrorCode()]; advice != "" {
			return hint.With(err, advice)
		}
		return err
	}
	if strings.Contains(err.Error(), "get credentials") {
		return hint.With(fmt.Errorf("cannot %s %s: no AWS credentials were found: %w", verb, b.subject(), errors.Unwrap(err)),
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return hint.With(fmt.Errorf("cannot %s %s: %w", verb, b.subject(), failure.Err), "check the endpoint, and that the server is up")
	}
	return fmt.Errorf("cannot %s %s: %w", verb, b.subject(), err)
}
