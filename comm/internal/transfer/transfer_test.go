package transfer

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/seal"
)

func TestSinkStaysInsideItsDestination(t *testing.T) {
	parent := t.TempDir()
	sink := NewSink(comm.Download{Destination: filepath.Join(parent, "copy"), Mode: 0o600}, 0)
	defer sink.Close()
	if err := errors.Join(sink.Folder("."), sink.Link("out", parent), sink.Link("up", "..")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../x", parent + "/x", "out/x", "up/x", "a/../../x", "unlisted/x", "", ".", "x\x00"} {
		if sink.File(name, strings.NewReader("x")) == nil || sink.Folder(name+"/y") == nil || sink.Link(name, "x") == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	if sink.Folder("out") == nil {
		t.Error("a link was accepted as a folder")
	}
	if err := sink.File("out", strings.NewReader("x")); err != nil {
		t.Errorf("a file did not replace a link: %v", err)
	}
	if names, _ := os.ReadDir(parent); len(names) != 1 {
		t.Errorf("beside the destination: %v", names)
	}
}

// A second link to a file stands for the other spelling, as this file system tells all spellings apart.
func TestSinkRefusesTwoNamesThatAreOneHere(t *testing.T) {
	for first, second := range map[string]string{"Name": "name", "\u00e9": "e\u0301", "a": "a."} {
		for _, areOne := range []bool{false, true} {
			dir := t.TempDir()
			sink := NewSink(comm.Download{Destination: dir, Mode: 0o600}, 0)
			defer sink.Close()
			if err := errors.Join(sink.Folder("."), sink.File(first, strings.NewReader("first"))); err != nil {
				t.Fatal(err)
			}
			if areOne {
				_ = os.Link(filepath.Join(dir, first), filepath.Join(dir, second))
			}
			err := sink.File(second, strings.NewReader("second"))
			if areOne != (err != nil) || areOne && !strings.Contains(err.Error(), "are one name") {
				t.Errorf("%q and %q, which are one is %t: got %v", first, second, areOne, err)
			}
		}
	}
}

func TestSinkBlamesTheSourceForAFailedRead(t *testing.T) {
	sink := NewSink(comm.Download{Destination: t.TempDir()}, 0)
	defer sink.Close()
	err := errors.Join(sink.Folder("."), sink.File("a", iotest.ErrReader(comm.ErrLost)))
	if !errors.Is(err, comm.ErrLost) || err.Error() != `reading "a": connection lost` {
		t.Errorf("got %v", err)
	}
}

func TestValidate(t *testing.T) {
	root := comm.Entry{Path: ".", Mode: fs.ModeDir}
	for _, entries := range [][]comm.Entry{
		nil, {{Path: "a"}}, {{Path: "."}, {Path: "a"}}, {root, root}, {root, {Path: "../a"}}, {root, {Path: "/a"}},
		{root, {Path: "a/b"}}, {root, {Path: "a"}, {Path: "a"}}, {root, {Path: "a", Mode: fs.ModeSymlink}, {Path: "a/b"}},
	} {
		if Validate(comm.Upload{Destination: "x", Entries: entries}) == nil {
			t.Errorf("%v was accepted", entries)
		}
	}
}

func TestStripesNoticeAChangeThatIsUndone(t *testing.T) {
	for _, size := range []int{10, 3 * seal.BlockSize, 7*seal.BlockSize + 1} {
		for _, change := range []byte{0, 1} {
			content := make([]byte, size)
			rand.Read(content)
			stripes, err := OpenStripes(comm.Bytes(content)[0], 3)
			if err != nil {
				t.Fatal(err)
			}
			content[size-1] += change
			joined := make([]byte, size)
			for i := range 3 {
				offset, stripe := stripes.Stripe(i)
				data, _ := io.ReadAll(stripe)
				copy(joined[offset:], data)
			}
			content[size-1] -= change
			err = errors.Join(stripes.Verify(), stripes.Close())
			if matches := string(joined) == string(content); matches != (err == nil) || matches != (change == 0) {
				t.Errorf("%d bytes, changed by %d: got %v", size, change, err)
			}
		}
	}
}

func TestSHA256IsTakenAgainOnlyWithoutASeal(t *testing.T) {
	read := func(sums comm.Sums) error {
		entry := comm.Bytes([]byte("content"))[0]
		entry.Sums = sums
		content, err := Open(entry)
		if err == nil {
			_, err = io.ReadAll(content)
		}
		return err
	}
	right, wrong := comm.Bytes([]byte("content"))[0].Sums, comm.Bytes([]byte("another"))[0].Sums
	for sums, passes := range map[comm.Sums]bool{
		{Seal: right.Seal}: true, {SHA256: right.SHA256}: true, {SHA256: wrong.SHA256}: false, {SHA256: right.SHA256, Seal: wrong.Seal}: false,
	} {
		if err := read(sums); (err == nil) != passes {
			t.Errorf("%+v: got %v", sums, err)
		}
	}
}
