package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// object is zero if it does not exist.
type object struct {
	data []byte
	etag string
	// age is by the server's clock alone, and errs on the young side.
	age time.Duration
}

func (b *backend) request(ctx context.Context, size int, request func(context.Context, *s3.Client) error) error {
	return b.timing.Within(ctx, int64(size), func(ctx context.Context) error {
		client, err := b.connect(ctx)
		if err != nil {
			return err
		}
		return request(ctx, client)
	})
}

func (b *backend) get(ctx context.Context, name string) (found object, err error) {
	// The body outlives the request's time limit, since only the answer tells how large it is.
	download, cancel := context.WithCancel(ctx)
	defer cancel()
	var answer *s3.GetObjectOutput
	err = b.request(ctx, 0, func(ctx context.Context, client *s3.Client) (err error) {
		defer context.AfterFunc(ctx, cancel)()
		answer, err = client.GetObject(download, &s3.GetObjectInput{Bucket: &b.bucket, Key: aws.String(b.prefix + name)})
		return err
	})
	if errorCode(err) == "NoSuchKey" {
		return found, nil
	}
	if err != nil {
		return found, err
	}
	defer answer.Body.Close()
	found.etag = aws.ToString(answer.ETag)
	if found.etag == "" {
		return found, errors.New("the server's answer has no ETag, so it is not S3")
	}
	if now, ok := middleware.GetServerTime(answer.ResultMetadata); ok && answer.LastModified != nil {
		found.age = now.Sub(*answer.LastModified) - time.Second // both are cut to whole seconds
	}
	size := aws.ToInt64(answer.ContentLength)
	err = b.timing.Within(ctx, size, func(ctx context.Context) error {
		defer context.AfterFunc(ctx, cancel)()
		body := bytes.NewBuffer(make([]byte, 0, min(max(size, 0), 128<<20)+bytes.MinRead))
		_, err := body.ReadFrom(answer.Body)
		found.data = body.Bytes()
		return err
	})
	return found, err
}

// put returns the new ETag. The input needs only its conditions.
func (b *backend) put(ctx context.Context, name string, data []byte, input s3.PutObjectInput) (etag string, err error) {
	input.Bucket = &b.bucket
	input.Key = aws.String(b.prefix + name)
	input.Body = bytes.NewReader(data)
	// Object Lock demands a digest, and this is the one that every server knows.
	digest := md5.Sum(data)
	input.ContentMD5 = aws.String(base64.StdEncoding.EncodeToString(digest[:]))
	input.ACL = b.acl
	input.ServerSideEncryption = b.encryption
	input.SSEKMSKeyId = b.kmsKey
	err = b.request(ctx, len(data), func(ctx context.Context, client *s3.Client) error {
		answer, err := client.PutObject(ctx, &input)
		if err == nil {
			etag = aws.ToString(answer.ETag)
		}
		return err
	})
	return etag, err
}

func (b *backend) deleteSegments(ctx context.Context, names []string) error {
	return inParallel(ctx, names, func(ctx context.Context, i int) error {
		return b.request(ctx, 0, func(ctx context.Context, client *s3.Client) error {
			_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.bucket, Key: aws.String(b.prefix + segmentFolder + names[i])})
			return err
		})
	})
}

// listSegments leaves out whatever else is in their folder, such as another state.
func (b *backend) listSegments(ctx context.Context) (names []string, err error) {
	input := &s3.ListObjectsV2Input{Bucket: &b.bucket, Prefix: aws.String(b.prefix + segmentFolder), Delimiter: aws.String("/")}
	const mostPages = 1000
	for range mostPages {
		var page *s3.ListObjectsV2Output
		err := b.request(ctx, 0, func(ctx context.Context, client *s3.Client) (err error) {
			page, err = client.ListObjectsV2(ctx, input)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, entry := range page.Contents {
			if name := strings.TrimPrefix(aws.ToString(entry.Key), *input.Prefix); name != "" && strings.Trim(name, "0123456789abcdef") == "" {
				names = append(names, name)
			}
		}
		input.ContinuationToken = page.NextContinuationToken
		if !aws.ToBool(page.IsTruncated) {
			return names, nil
		}
	}
	return nil, fmt.Errorf("the listing of %s does not end", *input.Prefix)
}
