package inventory

import (
	"errors"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// vaultValue is a !vault value whose node is still empty. They are opened together, since each is slow on purpose.
type vaultValue struct {
	node       *node
	ciphertext string
	origin     origin
	// path holds the keys that lead to it.
	path []string
}

// openVaultValues fills in the nodes of all the files that have been read. One that the script never reads is
// opened too: a host's file may hold it, which a diff must mask, and a recorded destroy step may need it.
func (r *reader) openVaultValues() error {
	ciphertexts := make([]string, len(r.vaultValues))
	for i, value := range r.vaultValues {
		ciphertexts[i] = value.ciphertext
	}
	if err := r.keys.PrepareValues(r.evaluation.Engine.Context(), ciphertexts); err != nil {
		return err
	}
	otherIDs := r.otherVaultIDs(ciphertexts)
	for _, value := range r.vaultValues {
		if err := r.openVaultValue(value, otherIDs); err != nil {
			return err
		}
	}
	return nil
}

// otherVaultIDs returns the ids that the password is not for, going by the first value of each.
// If it is for none, it is the wrong password, and none is returned.
func (r *reader) otherVaultIDs(ciphertexts []string) map[string]bool {
	isOther := map[string]bool{}
	opensAny := false
	for _, ciphertext := range ciphertexts {
		id := encrypted.VaultID(ciphertext)
		if _, isTried := isOther[id]; !isTried {
			_, err := r.keys.OpenValue(ciphertext)
			isOther[id] = errors.Is(err, encrypted.ErrWrongPassword)
			opensAny = opensAny || err == nil
		}
	}
	if !opensAny {
		return nil
	}
	return isOther
}

func (r *reader) openVaultValue(value vaultValue, otherIDs map[string]bool) error {
	text, err := r.keys.OpenValue(value.ciphertext)
	if err == nil {
		value.origin.secret = true
		value.origin.names.path = value.path
		*value.node = *value.origin.scalar(value.node.pos, starlark.String(text), false)
		return nil
	}
	if id := encrypted.VaultID(value.ciphertext); otherIDs[id] && errors.Is(err, encrypted.ErrWrongPassword) {
		err = encrypted.OtherVault(id)
	}
	reason := eval.CannotOpen(value.node.pos, "this value", err)
	if !errors.Is(err, encrypted.ErrNoKey) {
		return reason
	}
	value.node.lock = newLock(r.evaluation, reason)
	return nil
}

// addVaultValue returns the node that openVaultValues will fill in.
func (r *yamlReader) addVaultValue(ciphertext string, empty *node) *node {
	*r.vaultValues = append(*r.vaultValues, vaultValue{empty, ciphertext, r.origin, slices.Clone(r.origin.names.path)})
	return empty
}

// isQuotedVault reports whether a string is a !vault value whose tag was taken for text.
func isQuotedVault(text string) bool {
	return strings.HasPrefix(text, encrypted.VaultTag) && strings.Contains(text, "$ANSIBLE_VAULT;")
}
