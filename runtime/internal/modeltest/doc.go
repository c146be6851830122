// Package modeltest checks the planner's promises against a model.
//
// A seed gives a scenario: a random script, and a sequence of commands with edits, failures, lost
// machines and kills between them. The commands go through the public API to a simulated cloud and its
// hosts, which keep a journal. After each command, every promise is checked against that journal and
// against what the language says of the script. The model knows nothing of how the planner works.
//
//	go test ./runtime/internal/modeltest                               a few hundred seeds
//	STARPROV_MODEL_SEEDS=1-50000 go test -timeout 0 -v ...             a range, and the coverage table
//	STARPROV_MODEL_SEEDS=17 go test -v ...                             one seed, with its whole story
//	STARPROV_MODEL_CHECKS=rollout,once go test ...                     only the checks with these prefixes
//	STARPROV_MODEL_SHRINK=no go test ...                               failures as they were found
//
// TestPruning plays the same scenarios with things in their tasks, and checks only what is removed.
// TestRules plays them with require, policy and removed.
//
// The first failure of each check is shrunk, and printed with its scripts, plans and journal.
//
// To add a feature:
//
//  1. Give item (script_test.go) or command (scenario_test.go) a field for it, whose zero value is "off".
//  2. Write it into the script in render_test.go, or into the options in commands_test.go. If it refers
//     to another item, layout_test.go drops what is out of reach and waits_test.go says what it waits for.
//  3. Draw it in generate_test.go, change it in edit_test.go, and turn it off in shrink_test.go.
//  4. If it has an effect, let cloud_test.go or hosts_test.go put that in the journal.
//  5. Check it in the file of its promise, and name it in coverage_test.go, which fails if no seed has it.
//
// Where a promise has an exception, a check calls excused, so that the coverage table shows how often.
// The model starts no process, so it has no local_exec and no loopback instance. Only providers use its tunnels.
package modeltest
