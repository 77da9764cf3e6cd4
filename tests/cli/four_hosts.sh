#!/usr/bin/env bash
# Open MPI's launcher, across four hosts that are network namespaces on a private bridge, with TCP alone between ranks.
# Usage: MPIEXEC=mpirun four_hosts.sh -n RANKS PROGRAM...      It exits with 77 where the hosts cannot be made.
set -eu
PATH=$PATH:/usr/sbin:/sbin
self=$(realpath "$0")
subnet=10.77.0

skip() {
    echo "$1" >&2
    exit 77
}

# All of it lasts only as long as this script's own network and mount namespaces.
make_hosts() {
    mount -t tmpfs none /run && ip link set lo up && ip link add switch type bridge &&
        ip address add $subnet.254/24 dev switch && ip link set switch up || return
    for host in 1 2 3 4; do
        ip netns add $subnet.$host && ip link add port$host type veth peer name wire netns $subnet.$host &&
            ip link set port$host master switch up && ip -n $subnet.$host address add $subnet.$host/24 dev wire &&
            ip -n $subnet.$host link set wire up && ip -n $subnet.$host link set lo up || return
    done
}

case $1 in
--on) # in the place of ssh
    exec ip netns exec "$2" unshare --uts sh -c "hostname host${2##*.}; ${*:3}"
    ;;
--private)
    make_hosts || skip "network namespaces cannot be joined by a bridge here"
    ln -s "$self" /run/four_hosts
    export {OMPI_MCA_plm_rsh,PRTE_MCA_plm_ssh}_agent="/run/four_hosts --on"
    export {OMPI_MCA_plm_rsh,PRTE_MCA_plm_ssh}_no_tree_spawn=1
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=$subnet.0/24
    status=0
    "$MPIEXEC" --host $subnet.1:2,$subnet.2:2,$subnet.3:2,$subnet.4:2 --map-by node --bind-to none "${@:2}" || status=$?
    awk '/port/ {bytes += $2} END {print "bytes between hosts:", bytes}' /proc/net/dev >&2
    exit $status
    ;;
*)
    "$MPIEXEC" --version 2>&1 | grep -qE 'Open MPI|OpenRTE' || skip "this needs Open MPI"
    isolate=(unshare --net --mount)
    ((EUID == 0)) || isolate+=(--map-root-user)
    "${isolate[@]}" true || skip "network namespaces cannot be made here"
    exec "${isolate[@]}" "$self" --private "$@"
    ;;
esac
