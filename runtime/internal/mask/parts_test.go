package mask

import "testing"

func TestCutParts(t *testing.T) {
	const url = "postgres://app:Zq7Xk9Zq7Xk9@db"
	for _, c := range []struct{ secret, result, printed, want string }{
		{"admin:CorrectHorse", "echo x:CorrectHorse", "x CorrectHorse admin", "x (secret) admin"},
		{"tok_Zq7Xk9Zq7Xk9", "key=Zq7Xk9;", "key=Zq7Xk9;", "key=(secret);"},
		{url, "# for postgres\nurl=" + url + "\npassword=Zq7Xk9Zq7Xk9", "postgres Zq7Xk9Zq7Xk9", "postgres (secret)"},
		{"tok_Zq7Xk9Zq7Xk9", "starts with tok_Z", "tok_Z", "tok_Z"},
	} {
		var m Masker
		m.Add(c.secret)
		m.Add("no input: x CorrectHorse admin key=")
		m.AddCutParts([]string{c.secret}, []string{c.result})
		if got := m.Text(c.printed); got != c.want || m.HasSecret(c.printed) {
			t.Errorf("%+v: got %q, and HasSecret %t", c, got, m.HasSecret(c.printed))
		}
	}
}
