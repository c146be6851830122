package starlarkapi_test

import (
	"fmt"
	"testing"
)

// workloads are scripts that declare about %d resources.
var workloads = []struct{ name, script string }{
	{"graph", `
for i in range(%d // 2):
    a = null_resource("a%%d" %% i)
    null_resource("b%%d" %% i, triggers = {"a": a.id})
`},
	{"peers", `
nodes = [null_resource("n%%d" %% i) for i in range(%d)]
ids = [node.id for node in nodes]
for node in nodes:
    node.provision("peers", [local_exec("echo " + ",".join(ids))])
`},
	{"compute", `
zones = {"n%%d" %% i: {"zone": i %% 3} for i in range(%d)}
def zone_of(name, id):
    return "%%s-%%d" %% (id, zones[name]["zone"])
for name in zones:
    output(name, compute(zone_of, name, null_resource(name).id))
`},
}

func BenchmarkEvaluate(b *testing.B) {
	for _, workload := range workloads {
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", workload.name, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					mustEvaluate(b, fmt.Sprintf(workload.script, size))
				}
			})
		}
	}
}

func TestEvaluationIsLinear(t *testing.T) {
	for _, workload := range workloads {
		allocations := func(size int) float64 {
			return testing.AllocsPerRun(1, func() { mustEvaluate(t, fmt.Sprintf(workload.script, size)) })
		}
		if small, large := allocations(200), allocations(2000); large > 11*small {
			t.Errorf("%s: %.0f allocations for 200 resources, and %.0f for 2000", workload.name, small, large)
		}
	}
}
