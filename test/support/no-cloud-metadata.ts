/** Nothing listens on the discard port, and `fetch` refuses it without connecting. */
const NOWHERE = '127.0.0.1:9';

/**
 * Keeps the clouds' credential libraries off the metadata addresses, where a CI runner would hand out its own identity.
 * Each cloud also gets an address, since its switch does not cover every lookup. Azure's switch also leaves out `az`.
 */
export const NO_CLOUD_METADATA = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_EC2_METADATA_SERVICE_ENDPOINT: `http://${NOWHERE}`,
  METADATA_SERVER_DETECTION: 'none',
  GCE_METADATA_HOST: NOWHERE,
  AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
  AZURE_POD_IDENTITY_AUTHORITY_HOST: `http://${NOWHERE}`,
};
