package seal

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRangesAddUpAndEveryChangeShows(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for _, size := range []int{1, BlockSize - 1, BlockSize, BlockSize + 1, 3 * BlockSize, 5*BlockSize + 77} {
		content := make([]byte, size)
		_, _ = source.Read(content)
		whole, sum := Of(content), uint64(0)
		for offset := 0; offset < size; offset += 2 * BlockSize {
			w := At(int64(offset))
			for piece := range slices.Chunk(content[offset:min(size, offset+2*BlockSize)], 1+random.IntN(BlockSize)) {
				w.Add(piece)
			}
			sum += w.Sum()
		}
		if sum != whole {
			t.Errorf("the ranges of %d bytes do not add up", size)
		}
		others := [][]byte{content[1:], content[:size-1], append(slices.Clone(content), 0), slices.Clone(content)}
		others[3][random.IntN(size)] ^= 1
		if size >= 2*BlockSize {
			others = append(others, slices.Concat(content[BlockSize:2*BlockSize], content[:BlockSize], content[2*BlockSize:]))
		}
		for i, other := range others {
			if Of(other) == whole {
				t.Errorf("change %d to %d bytes does not show", i, size)
			}
		}
	}
}
