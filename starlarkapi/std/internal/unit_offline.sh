# Where systemd does not run, the step has failed after it wrote its file.
[ -d /run/systemd/system ] || { rm -f "$STD_UNIT_FILE"; exit; }
