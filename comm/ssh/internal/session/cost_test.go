package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func upload(t testing.TB, conn comm.Conn, destination string, entries []comm.Entry) {
	t.Helper()
	if _, err := conn.Upload(t.Context(), comm.Upload{Destination: destination, Entries: entries}); err != nil {
		t.Fatal(err)
	}
}

func randomFile(size int) []comm.Entry {
	content := make([]byte, size)
	rand.Read(content)
	return comm.Bytes(content)
}

func smallFiles(count int) []comm.Entry {
	entries := []comm.Entry{{Path: ".", Mode: fs.ModeDir | 0o755}}
	for i := range count {
		if i < 40 {
			entries = append(entries, comm.Entry{Path: fmt.Sprint("d", i), Mode: fs.ModeDir | 0o755})
		}
		entry := randomFile(1 << 10)[0]
		entry.Path = fmt.Sprintf("d%d/f%d", i%40, i)
		entries = append(entries, entry)
	}
	return entries
}

func fileAndTenCommands(t testing.TB, conn comm.Conn) {
	upload(t, conn, "payload", randomFile(1<<10))
	for i := range 10 {
		run(t, conn, lines(fmt.Sprintf("echo %d >>log", i)))
	}
}

// counter counts the shells that are started and the requests to them. Each request is a round trip.
type counter struct {
	posix.Transport
	shells, requests atomic.Int64
}

func (c *counter) Start(ctx context.Context, line string, terminal bool) (posix.Process, error) {
	c.shells.Add(1)
	process, err := c.Transport.Start(ctx, line, terminal)
	process.Stdin = countedInput{process.Stdin, &c.requests}
	return process, err
}

type countedInput struct {
	io.WriteCloser
	requests *atomic.Int64
}

func (in countedInput) Write(p []byte) (int, error) {
	if strings.HasPrefix(string(p), "{ ") && strings.HasSuffix(string(p), "\n}\n") {
		in.requests.Add(1)
	}
	return in.WriteCloser.Write(p)
}

func TestRoundTrips(t *testing.T) {
	l := newLink(sshfleet.Start(t, sshfleet.Options{}).Client(t), Options{})
	defer l.Close()
	count := &counter{Transport: l}
	conn := posix.New(count, posix.Options{KeepShells: true, Login: loginOf(l.client)})
	defer conn.Close()
	wantRequests := func(what string, want int64) {
		t.Helper()
		if got := count.requests.Swap(0); got != want {
			t.Errorf("%s took %d requests, want %d", what, got, want)
		}
	}
	// One is enough, but a shell that a loaded machine is slow to free is replaced. So it gets many tries.
	await(t, "a file and ten commands have taken at most five shells", func() bool {
		fileAndTenCommands(t, conn)
		wantRequests("a file and ten commands", 12)
		return count.shells.Swap(0) <= 5
	})
	entries := smallFiles(400)
	upload(t, conn, "tree", entries)
	wantRequests("a new tree", 2)
	upload(t, conn, "tree", entries)
	wantRequests("an unchanged tree", 2)
}

// A loaded machine may be too slow to go on by itself, so it gets many tries.
func TestASequenceTakesOneRequest(t *testing.T) {
	for name, setup := range map[string]string{"dash": ":", "bash": bashAsSh, "busybox": busybox} {
		host := sshfleet.Start(t, sshfleet.Options{NoSFTP: true})
		administer(t, host, setup)
		conn := dial(t, host, far).(comm.Sequencer)
		await(t, name+" has run three commands for one request", func() bool {
			count := 1
			status, err := conn.RunSequence(t.Context(), []comm.Command{lines("ls | cat"), lines("true"), lines("exit 3")}, func() { count++ })
			if err != nil && !errors.Is(err, comm.ErrNotStarted) {
				t.Fatal(err)
			}
			return count == 3 && status == 3
		})
	}
}

func TestSFTPSendsLargeAndNearFiles(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{Config: []string{"LogLevel DEBUG1"}})
	channels := func() int { return strings.Count(host.Log(), "Starting session: subsystem 'sftp'") }
	upload(t, dial(t, host, far), "far", randomFile(posix.MaxInline+1))
	upload(t, dial(t, host, near), "small", randomFile(posix.MaxInline))
	upload(t, dial(t, host, near), "near", randomFile(posix.MaxInline+1))
	await(t, "a near file has taken one channel", func() bool { return channels() == 1 })
	entries := append(smallFiles(1), randomFile(largeFile)[0], randomFile(largeFile + 1)[0])
	entries[len(entries)-2].Path, entries[len(entries)-1].Path = "a", "b"
	upload(t, dial(t, host, far), "large", entries)
	await(t, "two large files have shared all the channels", func() bool { return channels() == 1+maxChannels })
	for _, entry := range entries[len(entries)-2:] {
		if content, err := os.ReadFile(host.Path("large/" + entry.Path)); err != nil || sha256.Sum256(content) != entry.SHA256 {
			t.Errorf("%s did not arrive: %v", entry.Path, err)
		}
	}
}

// benchmark times work on a new connection at 40 ms round trip, and reports that in round trips too.
func benchmark(b *testing.B, before, work func(comm.Conn)) {
	const roundTrip = 40 * time.Millisecond
	host := sshfleet.Start(b, sshfleet.Options{RTT: roundTrip})
	for b.Loop() {
		b.StopTimer()
		if err := os.RemoveAll(host.Path("payload")); err != nil {
			b.Fatal(err)
		}
		conn := New(host.Client(b), Options{})
		if before != nil {
			before(conn)
		}
		b.StartTimer()
		work(conn)
		conn.Close()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(roundTrip), "trips/op")
}

func BenchmarkFileAndTenCommands(b *testing.B) {
	benchmark(b, nil, func(conn comm.Conn) { fileAndTenCommands(b, conn) })
}

func BenchmarkTenSudoCommands(b *testing.B) {
	benchmark(b, nil, func(conn comm.Conn) {
		for range 10 {
			run(b, conn, comm.Command{Lines: []string{"true"}, Sudo: "root"})
		}
	})
}

func BenchmarkLargeFile(b *testing.B) {
	entries := randomFile(64 << 20)
	benchmark(b, nil, func(conn comm.Conn) { upload(b, conn, "payload", entries) })
}

func BenchmarkSmallFiles(b *testing.B) {
	entries := smallFiles(2000)
	benchmark(b, nil, func(conn comm.Conn) { upload(b, conn, "payload", entries) })
}

func BenchmarkUnchangedSmallFiles(b *testing.B) {
	entries := smallFiles(2000)
	send := func(conn comm.Conn) { upload(b, conn, "payload", entries) }
	benchmark(b, send, send)
}
