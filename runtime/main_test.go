package runtime_test

import (
	"os"
	"testing"

	"github.com/starprov/starprov/internal/testenv/leak"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }
