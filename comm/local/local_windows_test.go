package local

import (
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
)

func TestConformance(t *testing.T) {
	home := t.TempDir()
	commtest.Run(t, commtest.Target{Dial: func(*testing.T) comm.Conn { return New(home) }, Home: home, Dialect: commtest.Windows()})
}

func TestModulesOfPowerShell7AreLeftOut(t *testing.T) {
	const seven = `C:\Users\a\Documents\PowerShell\Modules;C:\Program Files\PowerShell\Modules;c:\program files\powershell\7\Modules;` +
		`c:\program files\windowsapps\microsoft.powershell_7.5.4.0_x64__8wekyb3d8bbwe\Modules;`
	const others = `C:\Program Files\WindowsPowerShell\Modules;C:\Windows\system32\WindowsPowerShell\v1.0\Modules;D:\mine`
	if got := withoutPowerShell7(seven + others); got != others {
		t.Errorf("got %s", got)
	}
}
