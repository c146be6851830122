# Completion for starprov. Load it with: starprov completion fish | source
function __starprov_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l found (starprov __complete $words[2..] "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$typed"
    end
end
complete -c starprov -f -a '(__starprov_complete)'
