package modeltest

import (
	"context"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/need"
)

const defaultSeeds = 400

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is so small that collecting it would take a third of the time
	os.Exit(leak.Run(m))
}

// seedRange reads STARPROV_MODEL_SEEDS, which is one seed or "first-last".
func seedRange(t *testing.T, usual uint64) (first, last uint64) {
	text := os.Getenv("STARPROV_MODEL_SEEDS")
	if text == "" && need.IsFull() {
		return 1, 10 * usual
	} else if text == "" {
		return 1, usual
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 64)
	last, lastErr := strconv.ParseUint(to, 10, 64)
	if firstErr != nil || lastErr != nil || last < first {
		t.Fatalf("STARPROV_MODEL_SEEDS is %q; want a seed such as 17, or a range such as 1-50000", text)
	}
	return first, last
}

func isWanted(check string) bool {
	prefixes := strings.Split(os.Getenv("STARPROV_MODEL_CHECKS"), ",")
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(check, prefix) })
}

// scratchDir returns a folder in memory where there is one, since every edit writes the script.
func scratchDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "starprov-model")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// broken plays a scenario, and returns for each check that fails the commands up to its first failure.
func broken(ctx context.Context, s scenario, dir string) (*player, map[string][]*outcome) {
	p, err := play(ctx, s, dir)
	if err != nil {
		p.outcomes[len(p.outcomes)-1].fail("model/"+gist(err.Error()), "%v", err)
	}
	found := map[string][]*outcome{}
	for n, o := range p.outcomes {
		for _, v := range o.violations {
			if found[v.check] == nil && isWanted(v.check) {
				found[v.check] = p.outcomes[:n+1]
			}
		}
	}
	return p, found
}

func TestPromises(t *testing.T) { playSeeds(t, defaultSeeds, newScenario, coverage.missing) }

// playSeeds plays the scenario of each seed. missingFrom says what they should have come to, and have not.
func playSeeds(t *testing.T, usual uint64, scenarioOf func(seed uint64) scenario, missingFrom func(coverage) []string) {
	t.Helper()
	first, last := seedRange(t, usual)
	dir := scratchDir(t)
	total := coverage{}
	failingSeeds := map[string][]uint64{}
	for seed := first; seed <= last; seed++ {
		p, found := broken(t.Context(), scenarioOf(seed), dir)
		total.saw("seeds")
		for name, count := range p.coverage {
			total[name] += count
		}
		for check, outcomes := range found {
			if failingSeeds[check] == nil {
				t.Errorf("seed %d breaks %q:\n%s", seed, check, shrunkStory(t.Context(), p.scenario, dir, check, outcomes))
			}
			failingSeeds[check] = append(failingSeeds[check], seed)
		}
		if first == last && len(found) == 0 {
			t.Log("\n" + story(p.outcomes))
		}
	}
	for _, check := range slices.Sorted(maps.Keys(failingSeeds)) {
		seeds := failingSeeds[check]
		t.Errorf("%d seeds break %q, the first of them %v", len(seeds), check, seeds[:min(len(seeds), 8)])
	}
	t.Log("\n" + total.String())
	if missing := missingFrom(total); len(missing) > 0 && last-first+1 >= usual {
		t.Errorf("no seed exercised: %s", strings.Join(missing, "; "))
	}
}

func shrunkStory(ctx context.Context, s scenario, dir, check string, outcomes []*outcome) string {
	if os.Getenv("STARPROV_MODEL_SHRINK") == "no" {
		return story(outcomes)
	}
	shrink(s, func(candidate scenario) bool {
		_, found := broken(ctx, candidate, dir)
		if found[check] != nil {
			outcomes = found[check]
		}
		return found[check] != nil
	})
	return story(outcomes)
}
