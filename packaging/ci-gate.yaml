# A GitHub Actions job that fails a pull request whose prune would lose data, and says why in a comment.
# The runner needs unwedge, kustomize and a kubeconfig. Without a cluster, add --from with a recent snapshot.
name: Impact
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  gate:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: old
      - uses: actions/checkout@v4
        with:
          path: new
      - name: Preview the prune
        run: |
          kustomize build old/deploy >old.yaml
          kustomize build new/deploy >new.yaml
          unwedge impact -f old.yaml --keep new.yaml --via flux --fail-on data-loss,protected -o markdown >impact.md
      - name: Comment
        if: ${{ !cancelled() && hashFiles('impact.md') != '' }}
        run: gh pr comment ${{ github.event.number }} --repo "$GITHUB_REPOSITORY" --body-file impact.md
        env:
          GH_TOKEN: ${{ github.token }}
