#!/usr/bin/env bash
# Runs one OpenSearch node with the k-NN plugin on loopback, without TLS or passwords: for trying it out and for tests.
# Usage: scripts/opensearch.sh FOLDER [PORT [FIRST_NODE_PORT]]. It installs into FOLDER, and needs micromamba for that.
set -euo pipefail
folder=$(realpath -m "$1") port=${2:-9200} first=${3:-${2:-9200}} version=3.5.0
program=$folder/conda/libexec/opensearch node=$folder/node-$port
export OPENSEARCH_JAVA_HOME=$folder/conda/lib/jvm OPENSEARCH_JAVA_OPTS=${OPENSEARCH_JAVA_OPTS:--Xms1g -Xmx1g}

if [ ! -d "$program/plugins/opensearch-knn" ]; then
  micromamba create --yes --quiet --prefix "$folder/conda" --channel conda-forge "opensearch=$version"
  curl --fail --silent --show-error --output "$folder/knn.zip" \
    "https://repo1.maven.org/maven2/org/opensearch/plugin/opensearch-knn/$version.0/opensearch-knn-$version.0.zip"
  mkdir -p "$program/plugins"
  "$program/bin/opensearch-plugin" install --batch "file://$folder/knn.zip"
fi

mkdir -p "$node/logs"
[ -d "$node/config" ] || cp -r "$program/config" "$node/config"
# OpenSearch does not run as root.
as=()
if [ "$(id -u)" = 0 ]; then
  chmod a+rx "$folder"
  chown -R nobody "$node" "$program/logs"
  as=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi
cd "$node"
OPENSEARCH_PATH_CONF=$node/config exec "${as[@]}" "$program/bin/opensearch" \
  -Enode.name="node-$port" -Epath.data="$node/data" -Epath.logs="$node/logs" -Enetwork.host=127.0.0.1 \
  -Ehttp.port="$port" -Etransport.port=$((port + 100)) -Ediscovery.seed_hosts="127.0.0.1:$((first + 100))" \
  -Ecluster.initial_cluster_manager_nodes="node-$first" -Ecluster.routing.allocation.disk.threshold_enabled=false
