import { describeForgeContract } from '../forges/contract.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';

// Gitea 1.25 has no route that resolves a thread, and takes any text in a review.
describeForgeContract('A real Gitea', startGitea, { resolve: false, refuseBlankReply: false });
