package s3_test

import (
	"encoding/xml"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/stateserver"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/remotetest"
	"github.com/starprov/starprov/runtime/state/s3"
)

var must, refuses = remotetest.Must, remotetest.Refuses

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

func storedObjects(t *testing.T, server *stateserver.Server, name string) (all []byte) {
	listing, err := server.Request(t.Context(), http.MethodGet, "?list-type=2&prefix="+name+"/", nil)
	must(t, err)
	var found struct {
		Keys []string `xml:"Contents>Key"`
	}
	must(t, xml.Unmarshal(listing, &found))
	for _, key := range found.Keys {
		data, err := server.Request(t.Context(), http.MethodGet, "/"+key, nil)
		must(t, err)
		all = append(all, data...)
	}
	return all
}

// behind returns the URL of a state on a server that has rules.
func behind(t *testing.T, server *stateserver.Server, name string, rules ...stateserver.Rule) string {
	front := server.Front(rules...)
	t.Cleanup(front.Close)
	return stateserver.S3URL(front.Listener.Addr().String(), name)
}

// commitTwice writes a new state and then one that exists, and checks that the lock keeps others out.
func commitTwice(t *testing.T, db *state.DB) {
	t.Helper()
	for _, key := range []string{"first", "second"} {
		lock, err := db.Lock(t.Context(), state.Holder{}, 0)
		must(t, err)
		_, err = db.Lock(t.Context(), state.Holder{}, 0)
		refuses(t, err, "is locked by")
		must(t, lock.Commit(t.Context(), state.Batch{key: []byte(strings.Repeat("1", 1<<20))}))
		must(t, lock.Unlock(t.Context()))
	}
	snapshot, err := db.Load(t.Context())
	must(t, err)
	if len(snapshot.Records) != 2 {
		t.Errorf("there are %d records", len(snapshot.Records))
	}
}

func TestServer(t *testing.T) {
	for name, value := range stateserver.S3Environment() {
		t.Setenv(name, value)
	}
	server, err := stateserver.StartS3(t)
	must(t, err)
	t.Cleanup(server.Close)
	store := remotetest.Store{Server: server, URL: stateserver.S3URL, NewBackend: s3.NewBackend,
		Stored: func(t *testing.T, name string) []byte { return storedObjects(t, server, name) }}
	load := func(t *testing.T, location string) error {
		_, err := store.Open(t, location, state.Options{}).Load(t.Context())
		return err
	}
	location := stateserver.S3URL(server.Address, "prod")

	t.Run("SmallChangeIsSmall", func(t *testing.T) {
		var sent atomic.Int64
		count := func(r *http.Request) *stateserver.Refusal {
			sent.Add(r.ContentLength)
			return nil
		}
		db := store.Open(t, behind(t, server, "prod", count), state.Options{})
		for _, batch := range []state.Batch{{"large": []byte(strings.Repeat("1", 1<<20))}, {"small": []byte("1")}} {
			sent.Store(0)
			lock, err := db.Lock(t.Context(), state.Holder{}, 0)
			must(t, err)
			must(t, lock.Commit(t.Context(), batch))
			must(t, lock.Unlock(t.Context()))
		}
		if sent.Load() > 10_000 {
			t.Errorf("a run that changed one byte sent %d", sent.Load())
		}
	})
	tryLock := func(t *testing.T, location string) error {
		_, err := store.Open(t, location, state.Options{}).Lock(t.Context(), state.Holder{}, 0)
		return err
	}
	ceph := stateserver.RefuseMatch(`"`)
	t.Run("IgnoredConditions", func(t *testing.T) {
		for _, header := range []string{"If-Match", "If-None-Match"} {
			refusal := "ignores conditional writes (" + header + ")"
			refuses(t, tryLock(t, behind(t, server, "careless", stateserver.Ignore(header))), refusal)
			refuses(t, tryLock(t, behind(t, server, "careless", ceph, stateserver.Ignore(header))), refusal)
		}
	})
	t.Run("BareETags", func(t *testing.T) {
		commitTwice(t, store.Open(t, behind(t, server, "ceph", ceph), state.Options{}))
		for _, name := range []string{"ceph", "new"} {
			refuses(t, tryLock(t, behind(t, server, name, stateserver.RefuseMatch(""))), "that has the right ETag")
		}
	})
	t.Run("ObjectLock", func(t *testing.T) {
		commitTwice(t, store.Open(t, behind(t, server, "retained", stateserver.ObjectLock), state.Options{}))
	})
	t.Run("BucketPolicies", func(t *testing.T) {
		const sse, key = "X-Amz-Server-Side-Encryption", "arn:aws:kms:eu-west-1:111122223333:key/k"
		demandKey := stateserver.Demand(sse+"-Aws-Kms-Key-Id", key)
		for i, policy := range []struct {
			parameters string
			rules      []stateserver.Rule
		}{
			{"&sse=AES256", []stateserver.Rule{stateserver.Demand(sse, "AES256")}},
			{"&kms_key_id=" + key, []stateserver.Rule{stateserver.Demand(sse, "aws:kms"), demandKey}},
			{"&sse=aws:kms:dsse&kms_key_id=" + key, []stateserver.Rule{stateserver.Demand(sse, "aws:kms:dsse"), demandKey}},
			{"&acl=bucket-owner-full-control", []stateserver.Rule{stateserver.Demand("X-Amz-Acl", "bucket-owner-full-control")}},
		} {
			location := behind(t, server, "policy"+strconv.Itoa(i), policy.rules...)
			refuses(t, tryLock(t, location), "AccessDenied")
			commitTwice(t, store.Open(t, location+policy.parameters, state.Options{}))
		}
	})
	t.Run("Environment", func(t *testing.T) {
		t.Setenv("AWS_ENDPOINT_URL_S3", "http://"+server.Address)
		must(t, load(t, "s3://states/prod"))
		refuses(t, load(t, "s3://missing/prod"), "NoSuchBucket")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2-wrong")
		refuses(t, load(t, location), "SignatureDoesNotMatch")
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		refuses(t, load(t, location), "no AWS credentials")
	})
	t.Run("DamagedHead", func(t *testing.T) {
		head, err := server.Request(t.Context(), http.MethodGet, "/prod/head", nil)
		must(t, err)
		firstLine, _, _ := strings.Cut(string(head), "\n")
		for content, text := range map[string]string{"": "is damaged", firstLine + "\n": "is damaged", `{"starprov_state":2}`: "newer starprov"} {
			_, err = server.Request(t.Context(), http.MethodPut, "/prod/head", []byte(content))
			must(t, err)
			refuses(t, load(t, location), text)
		}
		_, err = server.Request(t.Context(), http.MethodDelete, "/prod/head", nil)
		must(t, err)
		refuses(t, load(t, location), "prod/head is missing")
	})
	// The objects in testdata/format1 were written by the first release, and are never to be made again.
	t.Run("Format1", func(t *testing.T) {
		put := func(file, object string) {
			data, err := os.ReadFile(file)
			must(t, err)
			_, err = server.Request(t.Context(), http.MethodPut, "/format1/"+object, data)
			must(t, err)
		}
		segments, err := filepath.Glob("testdata/format1/segments/*")
		must(t, err)
		for _, file := range segments {
			put(file, "segments/"+filepath.Base(file))
		}
		db := store.Open(t, stateserver.S3URL(server.Address, "format1"), state.Options{})
		put("testdata/format1/head.locked", "head")
		_, err = db.Lock(t.Context(), state.Holder{}, 0)
		refuses(t, err, "locked by ada@laptop (apply, pid 4242)")
		put("testdata/format1/head", "head")
		must(t, remotetest.LockFormat1(t, db).Unlock(t.Context()))
	})
	t.Run("Suite", store.Run)
}

func TestBadURLs(t *testing.T) {
	for location, text := range map[string]string{
		"s3://bucket":                       "needs a bucket and a path",
		"s3://key:hunter2@bucket/prod":      "takes no credentials",
		"s3://key:12/hunter2@bucket/prod":   "not valid",
		"s3://server:9000/bucket/prod":      "not the server",
		"s3://bucket/prod?sse=true":         "must be AES256",
		"s3://bucket/prod?kms_key_id=":      "is empty",
		"s3://b/p?sse=AES256&kms_key_id=k":  "does not go with",
		"s3://bucket/prod?acl=public-read":  "must be private",
		"s3://bucket/prod?regoin=x":         `unknown parameter "regoin"`,
		"s3://bucket/prod?endpoint=server":  "http or https",
		"s3://bucket/prod?path_style=maybe": "true or false",
	} {
		_, err := s3.NewBackend(location)
		refuses(t, err, text)
	}
}
