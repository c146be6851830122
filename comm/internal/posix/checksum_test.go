package posix

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func TestChecksumAgreesWithCksum(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	for _, size := range []int{0, 1, 7, 8, 255, 256, 4095, 4097, 65536, 1<<20 + 3} {
		data := make([]byte, size)
		_, _ = source.Read(data)
		cksum := exec.Command("cksum")
		cksum.Stdin = bytes.NewReader(data)
		printed, err := cksum.Output()
		if err != nil {
			t.Fatal(err)
		}
		var written, joined Checksum
		for rest := data; len(rest) > 0; {
			piece := rest[:1+random.IntN(len(rest))]
			var own Checksum
			_, _ = own.Write(piece)
			_, _ = written.Write(piece)
			joined.Append(own)
			rest = rest[len(piece):]
		}
		if want := strings.TrimSpace(string(printed)); written.String() != want || joined.String() != want {
			t.Errorf("written gives %v and joined %v; cksum says %s", written, joined, want)
		}
	}
}

func BenchmarkChecksum(b *testing.B) {
	data := make([]byte, 32<<10)
	b.SetBytes(int64(len(data)))
	var sum Checksum
	for b.Loop() {
		_, _ = sum.Write(data)
	}
}

func TestFramesEndAtAGap(t *testing.T) {
	frame := func(number int, data string) string { return fmt.Sprintf("\x01T frame %d %s\n", number, data) }
	for stream, want := range map[string]string{
		"a" + frame(0, "Yg==") + "noise\x01T end 0\n" + frame(1, "Yw=="): "abc<eof>",
		frame(0, "Yg==") + frame(2, "Yw==") + frame(1, "Yw=="):           "b<eof>",
		frame(0, "Yg==") + frame(1, "Y noise") + frame(2, "Yw=="):        "b<eof>",
		frame(0, "") + "noise": "<eof>",
	} {
		var got string
		split(strings.NewReader(stream), "T", newDeframer("T", func(m message) {
			got += string(m.data)
			if m.eof {
				got += "<eof>"
			}
		}).take)
		if got != want {
			t.Errorf("%q gives %q, want %q", stream, got, want)
		}
	}
}
